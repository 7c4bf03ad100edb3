#include "controller/core/schedule/start.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/schedule/labels.h"
#include "controller/core/schedule/together.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/timeline/plans.h"

struct outlook chance_outlook(struct core *core, const struct chance *chance,
                              const struct wish *wish, uint32_t minutes)
{
    struct outlook outlook = outlook_from(core, wish, wall_time(core), minutes);
    outlook.is_now = true;
    outlook.ignores_bookings = !chance->passes_others;
    return outlook;
}

/* A job whose time has come takes the place that it was promised, so the plans behind it hold. */
static bool fit_as_planned(struct run *run, struct outlook outlook, hwloc_const_bitmap_t open,
                           struct fit *out)
{
    const struct shape *shape = outlook.wish->shape;
    const struct plan *plan = plan_find(outlook.core, run->serial, shape->partition, 0);
    if (!plan || plan->booking.start > outlook.start || !fit_is_indifferent(outlook.core, shape))
        return false;
    SCOPED_BITMAP(nodes);
    outlook.cap = &plan->booking.fit;
    for (uint32_t i = 0; i < outlook.cap->count; i++)
        hwloc_bitmap_set(nodes, outlook.cap->picks[i].node->rank);
    hwloc_bitmap_and(nodes, nodes, open);
    return outlook_fit(&outlook, run, nodes, out);
}

static bool fit_within_limits(const struct ticket *ticket, const struct outlook *outlook,
                              hwloc_const_bitmap_t open, struct fit *out)
{
    const struct pool pool = outlook_pool(outlook, open);
    return !ticket->lane->list && outlook_fit(outlook, ticket->run, open, out) &&
           limits_settle_fit(outlook->core, ticket, &pool, out);
}

/* With --time-min, it takes as much of its time as it can have. */
static bool find_fit(struct core *core, const struct ticket *ticket, const struct wish *wish,
                     const struct chance *chance, struct fit *out)
{
    struct run *run = ticket->run;
    OWNED(bitmap_destroy) hwloc_bitmap_t allowed = NULL;
    hwloc_const_bitmap_t open = labels_allow(core, run, chance->open, &allowed);
    struct outlook outlook = chance_outlook(core, chance, wish, wish->minutes);
    bool is_elastic = wish->least_minutes < wish->minutes;
    if (fit_as_planned(run, outlook, open, out) && limits_allow_fit(core, ticket, out))
        return true;
    const struct plan *plan = plan_find(core, run->serial, wish->shape->partition, 0);
    if (plan && plan_is_worth_a_wait(core, plan))
        return false;
    outlook.barren = is_elastic ? NULL : chance->barren;
    if (fit_within_limits(ticket, &outlook, open, out))
        return true;
    outlook = chance_outlook(core, chance, wish, wish->least_minutes);
    if (!is_elastic || !fit_within_limits(ticket, &outlook, open, out))
        return false;
    out->minutes = outlook_stretch(outlook, out);
    return true;
}

static bool start_alone(struct core *core, struct ticket *ticket, const struct chance *chance)
{
    struct run *run = ticket->run;
    const struct shape *shape = ticket->shape;
    const struct wish wish = wish_of(run, shape);
    struct fit fit;
    if (!find_fit(core, ticket, &wish, chance, &fit))
        return false;
    if (!siblings_let_start(core, run, chance->passes_others)) {
        siblings_keep_room(core, run, shape, &fit);
        return true;
    }
    struct job *job = run_load(core, run);
    queue_note_obstacle(run, job); /* a task that is split off has no tickets */
    struct run *task = job->array_pending ? array_take_next(core, run, job) : run;
    if (!task)
        return false;
    job->backfilled = chance->passes_others;
    run_start(core, task, job, shape, &fit);
    struct plan *used = plan_find(core, run->serial, shape->partition, 0);
    if (task == run)
        plans_drop(core, run->serial);
    else if (used)
        plans_replace(core, run->serial, used, NULL);
    return true;
}

bool ticket_start(struct core *core, struct ticket *ticket, const struct chance *chance)
{
    SCRATCH_SCOPE(core);
    if (ticket->run->het_count)
        return together_start(core, ticket->run, chance);
    return start_alone(core, ticket, chance);
}
