#include "controller/core/schedule/rehearsal.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/schedule/labels.h"
#include "controller/core/schedule/scheduler.h"
#include "controller/core/schedule/start.h"
#include "controller/core/schedule/walk.h"
#include "controller/core/timeline/backfill.h"
#include "controller/core/timeline/lineup.h"
#include "controller/core/timeline/plans.h"
#include "schemas/base/text.h"

enum {
    MOST_WORK = 600000, /* about 30 ms */
    MOST_TICKETS = 16,
    WORK_FOR_A_JOB = 200,
    WORK_FOR_A_SHAPE = 8,
    WORK_FOR_A_NODE_OF_A_NEW_SHAPE = 3,
    /* A gap before a booking closes while the user reads, so a job must fit it with this to spare.
     */
    SPARE_MINUTES = 1,
};

struct rival {
    struct booking *booking;
    const struct ticket *ticket; /* NULL if it is the job's own, or its run has left the queue */
    bool was_placed;
};

static const struct ticket *ticket_of(const struct run *run, const struct plan *plan)
{
    const struct ticket *ticket = run ? run->tickets : NULL;
    while (ticket &&
           (ticket->shape->partition != plan->partition ||
            reservation_id_of(ticket->shape->reservation) != plan->booking.reservation_id))
        ticket = ticket->next;
    return ticket;
}

struct rehearsal rehearsal_begin(struct core *core, const struct run *run)
{
    struct rehearsal self = { core, run, .contested = bitmap_new(),
                              .shapes_made = core->shapes_made,
                              .last_work = core->timeline->work + MOST_WORK };
    for (const struct plans *plans = core->plans; plans; plans = plans->hh.next) {
        const struct run *other = run_by_serial(core, plans->serial);
        for (struct plan *plan = plans->first; plan; plan = plan->next) {
            const struct rival rival = { &plan->booking,
                                         other == run ? NULL : ticket_of(other, plan),
                                         plan->booking.is_placed };
            APPEND(self.rivals, self.rival_count, rival);
            self.is_booked |= other == run && rival.was_placed;
        }
    }
    return self;
}

void rehearsal_end(struct rehearsal *self)
{
    for (size_t i = 0; i < self->rival_count; i++)
        if (self->rivals[i].was_placed)
            booking_place(self->core, self->rivals[i].booking);
    free(self->rivals);
    bitmap_destroy(&self->contested);
}

bool rehearsal_is_spent(const struct rehearsal *self)
{
    const struct core *core = self->core;
    uint64_t nodes_judged = (core->shapes_made - self->shapes_made) * core->node_count;
    return core->timeline->work + nodes_judged * WORK_FOR_A_NODE_OF_A_NEW_SHAPE > self->last_work;
}

static bool fits(struct core *core, const struct ticket *draft, const struct chance *chance)
{
    const struct wish wish = wish_of(draft->run, draft->shape);
    uint32_t minutes = wish.least_minutes;
    OWNED(bitmap_destroy) hwloc_bitmap_t allowed = NULL;
    const struct outlook outlook =
        chance_outlook(core, chance, &wish,
                       minutes < INFINITE32 - SPARE_MINUTES ? minutes + SPARE_MINUTES : minutes);
    const struct pool pool =
        outlook_pool(&outlook, labels_allow(core, draft->run, chance->open, &allowed));
    struct fit fit;
    core->timeline->work += core->node_count / 2;
    return outlook_licensed_from(&outlook) == outlook.start &&
           fit_find(core, draft->shape, &pool, &fit) && limits_allow_fit(core, draft, &fit);
}

static const struct ticket *first_of_others(const struct shape *shape, uint64_t serial)
{
    const struct ticket *first = queue_first_ticket(shape);
    if (first->run->serial != serial)
        return first;
    OWNED(queue_walk_release) struct queue_walk walk = { 0 };
    queue_walk_add_shape(&walk, shape);
    while ((first = queue_walk_next(&walk)) && first->run->serial == serial)
        continue;
    return first;
}

/* The first pass: on the nodes that nobody ahead of it waits for. */
static bool starts_in_turn(struct rehearsal *self, const struct ticket *draft)
{
    struct core *core = self->core;
    SCOPED_BITMAP(open);
    hwloc_bitmap_and(open, core->open, draft->shape->eligible);
    hwloc_bitmap_andnot(open, open, self->contested);
    for (size_t p = 0; p < core->partition_count; p++) {
        const struct heap *shapes = &core->partitions[p].shapes;
        for (uint32_t i = 0; i < shapes->count; i++) {
            struct shape *shape = CONTAINER_OF(heap_at(shapes, i), struct shape, item);
            core->timeline->work += WORK_FOR_A_SHAPE;
            if (hwloc_bitmap_iszero(open) || rehearsal_is_spent(self))
                return false;
            const struct ticket *first = first_of_others(shape, draft->run->serial);
            if (!first || !ticket_is_ahead(first, draft))
                continue;
            if (shape->licenses && draft->shape->licenses)
                return false;
            hwloc_bitmap_andnot(open, open, scheduler_claim(core, shape));
        }
    }
    return fits(core, draft, &(struct chance){ .open = open });
}

/* A job that was planned around this one's booking may move up to anywhere once that is gone. */
static bool has_yielded(const struct rehearsal *self, const struct ticket *other)
{
    for (const struct ticket *own = self->run->tickets; own && self->is_booked; own = own->next)
        if (ticket_is_ahead(own, other))
            return true;
    return false;
}

/* The second: wherever it delays none of those who are booked ahead of it. */
static bool starts_by_backfill(struct rehearsal *self, const struct ticket *draft)
{
    struct core *core = self->core;
    const struct wish wish = wish_of(draft->run, draft->shape);
    SCOPED_BITMAP(open);
    if (!backfill_leaves_open(core, &wish, open) ||
        !hwloc_bitmap_intersects(open, draft->shape->eligible))
        return false;
    for (const struct rival *rival = self->rivals; rival < self->rivals + self->rival_count;
         rival++) {
        bool is_ahead = rival->ticket && ticket_is_ahead(rival->ticket, draft);
        if (is_ahead && has_yielded(self, rival->ticket))
            hwloc_bitmap_andnot(open, open, shape_wanted_nodes(rival->ticket->shape));
        if (is_ahead && rival->was_placed)
            booking_place(core, rival->booking);
        else
            booking_lift(core, rival->booking);
    }
    core->timeline->work += self->rival_count;
    return fits(core, draft, &(struct chance){ open, .passes_others = true }) &&
           lineup_would_have(core, draft, self->tickets);
}

/* A job is in its own way too: a ticket that fails keeps its nodes from the job's other tickets. */
static void find_contested(struct rehearsal *self, const struct ticket_draft *drafts)
{
    SCOPED_BITMAP(claimed);
    SCOPED_BITMAP(again);
    hwloc_bitmap_zero(self->contested);
    for (size_t i = 0; i < self->tickets; i++) {
        hwloc_const_bitmap_t claim = scheduler_claim(self->core, drafts[i].ticket.shape);
        hwloc_bitmap_and(again, claimed, claim);
        hwloc_bitmap_or(self->contested, self->contested, again);
        hwloc_bitmap_or(claimed, claimed, claim);
    }
}

/* Whether components fit together, or within --switches, takes more than one fit to tell. */
bool rehearsal_can_tell(const struct core *core, const struct run *run, const struct job *job)
{
    return !run->het_count && !run->annex->promise && !job->spec->switches &&
           !core->settings->external_scheduler;
}

bool rehearsal_starts(struct rehearsal *self, const struct job *job)
{
    struct core *core = self->core;
    struct run run = *self->run;
    run.tickets = NULL;
    struct annex annex = *run.annex;
    annex.wait = job->dependencies_count ? annex.wait : NULL;
    run.annex = &annex;
    run.association = association_by_id(core, job->association_id);
    run_take_times(&run, job);
    core->timeline->work += WORK_FOR_A_JOB;
    if (!rehearsal_can_tell(core, &run, job) || queue_obstacle(core, &run, job))
        return false;
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    const struct reservation_list choices = tenants_choices(core, job);
    if (count * choices.count > MOST_TICKETS)
        self->last_work = 0;
    if (rehearsal_is_spent(self))
        return false;
    FREED struct ticket_draft *drafts = xcalloc(count * choices.count + 1, sizeof *drafts);
    self->tickets = 0;
    for (size_t choice = 0; choice < choices.count; choice++)
        for (size_t i = 0; i < count; i++)
            self->tickets += !queue_draft(core, &run, job, names[i], choices.items[choice],
                                          &drafts[self->tickets]);
    find_contested(self, drafts);
    for (size_t i = 0; i < self->tickets; i++) {
        const struct ticket *draft = &drafts[i].ticket;
        if (!limits_reason(core, draft) &&
            (starts_in_turn(self, draft) || starts_by_backfill(self, draft)))
            return true;
    }
    return false;
}
