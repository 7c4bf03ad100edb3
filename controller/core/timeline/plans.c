#include "controller/core/timeline/plans.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/reservations/reservation.h"
#include "schemas/values/tres.h"

enum { PATIENCE_SECONDS = 2 };

struct plan *plan_new(struct core *core, const struct wish *wish, const struct opening *opening)
{
    struct plan *plan = xmalloc(sizeof *plan);
    *plan = (struct plan){ .partition = wish->shape->partition,
                           .shape_serial = wish->shape->serial,
                           .least_minutes = wish->least_minutes,
                           .sought_us = core->now.monotonic_us };
    if (opening)
        booking_init(&plan->booking, opening->start, opening->end, &opening->fit,
                     wish->shape->licenses);
    else
        booking_init(&plan->booking, NEVER, NEVER, NULL, NULL);
    plan->booking.is_solitary = wish->is_solitary;
    if (opening && opening->start > wall_time(core))
        plan->foreseen_start = opening->start;
    plan->booking.reservation_id = reservation_id_of(wish->shape->reservation);
    return plan;
}

void plan_destroy(struct core *core, struct plan **plan)
{
    if (*plan)
        booking_release(core, &(*plan)->booking);
    free(*plan);
    *plan = NULL;
}

static struct plans *find(const struct core *core, uint64_t serial)
{
    struct plans *plans;
    HASH_FIND(hh, core->plans, &serial, sizeof serial, plans);
    return plans;
}

struct plan *plans_of(const struct core *core, uint64_t serial)
{
    const struct plans *plans = find(core, serial);
    return plans ? plans->first : NULL;
}

struct plan *plan_find(const struct core *core, uint64_t serial,
                       const struct live_partition *partition, uint64_t pass)
{
    struct plan *plan = plans_of(core, serial);
    while (plan && (plan->partition != partition || (pass && plan->pass == pass)))
        plan = plan->next;
    return plan;
}

static void forget_if_empty(struct core *core, struct plans *plans)
{
    if (plans->first)
        return;
    HASH_DELETE(hh, core->plans, plans);
    free(plans);
}

void plans_replace(struct core *core, uint64_t serial, struct plan *old, struct plan *plan)
{
    struct plans *plans = find(core, serial);
    if (!plans) {
        plans = xcalloc(1, sizeof *plans);
        plans->serial = serial;
        HASH_ADD(hh, core->plans, serial, sizeof serial, plans);
    }
    struct plan **link = &plans->first;
    while (*link && *link != old)
        link = &(*link)->next;
    *link = old ? old->next : NULL;
    if (plan) {
        plan->next = *link;
        *link = plan;
    }
    plan_destroy(core, &old);
    forget_if_empty(core, plans);
}

static void lose_patience(struct core *core, struct timer *timer)
{
    core->must_schedule = true;
}

static bool is_being_left(const struct core *core, const struct live_node *node)
{
    for (const struct share *share = node->shares; share; share = share->next)
        if (timeline_end_of(core, share->allocation) <= wall_time(core))
            return true;
    return false;
}

bool plan_is_worth_a_wait(struct core *core, const struct plan *plan)
{
    int64_t until = plan->foreseen_start + PATIENCE_SECONDS;
    if (wall_time(core) < plan->foreseen_start || wall_time(core) >= until)
        return false;
    for (uint32_t i = 0; i < plan->booking.fit.count; i++)
        if (is_being_left(core, plan->booking.fit.picks[i].node)) {
            timer_set(&core->calendar, &core->timeline->patience, SECONDS(until), lose_patience);
            return true;
        }
    return false;
}

static void drop_unkept(struct core *core, struct plans *plans, uint64_t pass)
{
    for (struct plan **link = &plans->first; *link;) {
        struct plan *plan = *link;
        if (pass && plan->pass == pass) {
            link = &plan->next;
        } else {
            *link = plan->next;
            plan_destroy(core, &plan);
        }
    }
    forget_if_empty(core, plans);
}

void plans_drop(struct core *core, uint64_t serial)
{
    struct plans *plans = find(core, serial);
    if (plans)
        drop_unkept(core, plans, 0);
}

void plans_drop_unkept(struct core *core, uint64_t pass)
{
    for (struct plans *plans = core->plans, *next; plans; plans = next) {
        next = plans->hh.next;
        drop_unkept(core, plans, pass);
    }
}

struct placement *placement_of_fit(struct core *core, const struct fit *fit)
{
    struct placer placer = placer_new(core, fit->count);
    for (const struct pick *pick = fit->picks; placer.count < fit->count; pick++)
        placer_add(core, &placer, pick->node, pick->cores * pick->node->threads, pick->tasks,
                   pick->memory, NULL);
    return placer_finish(core, &placer);
}

void plans_show(struct core *core, const struct run *run, struct job *job)
{
    const struct booking *first = NULL;
    for (const struct plan *plan = run->tickets ? plans_of(core, run->serial) : NULL; plan;
         plan = plan->next) {
        if (plan->leads && job->reason == JOB_REASON_PRIORITY)
            job->reason = JOB_REASON_RESOURCES;
        if (plan->booking.start < (first ? first->start : NEVER))
            first = &plan->booking;
    }
    if (!first)
        return;
    job->start_time = MAX(first->start, wall_time(core));
    job->end_time = first->end == NEVER ? 0 : job->start_time + (first->end - first->start);
    const struct placement *placement = placement_of_fit(core, &first->fit);
    job->planned_nodes = placement->nodes;
    job->planned_cpus = (uint32_t)tres_placed(placement).cpus;
}

bool node_is_planned(const struct core *core, const struct live_node *node)
{
    return !node->shares && core->timeline->tracks[node->rank].claims;
}
