#include "controller/core/timeline/forecast.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/schedule/start.h"
#include "controller/core/timeline/plans.h"

static bool is_ahead(struct core *core, uint64_t serial, const struct plan *plan,
                     const struct shape *shape, const struct job *job, uint32_t priority)
{
    SCRATCH_SCOPE(core);
    const struct run *run = run_by_serial(core, serial);
    uint32_t tier = plan->partition->declared->priority_tier;
    if (!run || !run->tickets || serial == job->serial)
        return false;
    if (!plan->booking.reservation_id != !shape->reservation)
        return plan->booking.reservation_id;
    if (tier != shape->partition->declared->priority_tier)
        return tier > shape->partition->declared->priority_tier;
    uint32_t other = run_show(core, run)->priority;
    return other != priority ? other > priority : !job->serial || serial < job->serial;
}

struct pool forecast_pool_short_of(struct core *core, const struct wish *wish, enum shortage kind)
{
    struct room *rooms = core->timeline->rooms;
    FOR_EACH_BIT (rank, wish->shape->eligible) {
        const struct room *real = &core->rooms[rank];
        rooms[rank] = core->empty_rooms[rank];
        if (kind == SHORT_OF_CORES)
            rooms[rank].cores = real->cores;
        else if (kind == SHORT_OF_MEMORY)
            rooms[rank].memory = real->memory;
        else if (kind == SHORT_OF_DEVICES)
            rooms[rank].stock = real->stock;
    }
    return (struct pool){ rooms, core->alive, .uid = wish->uid };
}

static bool has_enough(struct core *core, const struct wish *wish, enum shortage kind)
{
    const struct pool pool = forecast_pool_short_of(core, wish, kind);
    return fit_find(core, wish->shape, &pool, NULL);
}

unsigned forecast_shortages(struct core *core, const struct wish *wish)
{
    if (!has_enough(core, wish, SHORT_OF_NODES))
        return SHORT_OF_NODES;
    unsigned shortages = 0;
    for (enum shortage kind = SHORT_OF_CORES; kind <= SHORT_OF_DEVICES; kind <<= 1)
        shortages |= has_enough(core, wish, kind) ? 0 : kind;
    const struct outlook now = chance_outlook(core, &(struct chance){ 0 }, wish, wish->minutes);
    if (outlook_licensed_from(&now) != now.start)
        shortages |= SHORT_OF_LICENSES;
    if (shortages)
        return shortages;
    /* Each may be there, but not on the same nodes. */
    const struct pool pool = { core->rooms, core->alive, .uid = wish->uid };
    return fit_find(core, wish->shape, &pool, NULL) ? SHORT_OF_PRIORITY : SHORT_OF_CORES;
}

struct forecast forecast_start(struct core *core, const struct shape *shape, const struct job *job)
{
    struct run run = { .uid = job->uid,
                       .annex = &blank_annex,
                       .keeps_to_label = job->spec->mcs_exclusive,
                       .association = association_by_id(core, job->association_id),
                       .qos = qos_by_id(core, job->qos_id) };
    run_take_times(&run, job);
    const struct wish wish = wish_of(&run, shape);
    uint32_t priority = priority_in(core, &run, job, shape->partition);
    FREED struct booking **behind = NULL;
    size_t count = 0;
    for (const struct plans *plans = core->plans; plans; plans = plans->hh.next)
        for (struct plan *plan = plans->first; plan; plan = plan->next)
            if (plan->booking.is_placed &&
                !is_ahead(core, plans->serial, plan, shape, job, priority)) {
                APPEND(behind, count, &plan->booking);
                booking_lift(core, &plan->booking);
            }
    struct forecast forecast = { .start = NEVER };
    struct opening opening;
    if (search_opening(core, &wish, MAX(wall_time(core), job->spec->begin), NEVER, &opening))
        forecast = (struct forecast){ opening.start, .fit = opening.fit };
    else
        fit_find(core, shape, &(struct pool){ core->empty_rooms, core->alive, .uid = job->uid },
                 &forecast.fit);
    for (uint32_t i = 0; i < forecast.fit.count; i++)
        forecast.fit.picks[i].devices = NULL;
    for (size_t i = 0; i < count; i++)
        booking_place(core, behind[i]);
    if (forecast.start > MAX(wall_time(core), job->spec->begin))
        forecast.shortages = forecast_shortages(core, &wish);
    return forecast;
}
