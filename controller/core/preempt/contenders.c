#include "controller/core/preempt/contenders.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/preempt/eviction.h"
#include "controller/core/preempt/promises.h"
#include "controller/core/preempt/victims.h"
#include "controller/core/reservations/bounds.h"
#include "controller/core/schedule/preferences.h"
#include "controller/core/schedule/walk.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/workflow/licenses.h"

enum {
    PROMISES_IN_A_SLICE = 64,
    /* Looking in vain is paid for with rest, beyond an allowance, so it cannot fill the time. */
    REST_US_PER_EFFORT = 5,
    ALLOWANCE_US = 100000,
    /* After a restart, a node that has yet to register may have the room that a job needs. */
    ROLL_CALL_SECONDS = 10,
};

/* The nodes that jobs on one footing wait for. Only those who may preempt them pass them there. */
struct bar {
    struct footing footing;
    int64_t from; /* jobs that have ended by then pass too */
    hwloc_bitmap_t nodes;
};

struct contest {
    struct core *core;
    struct lane_key *lanes; /* in order; the lanes themselves come and go with each promise */
    size_t lane_count;
    struct bar *bars;
    size_t bar_count;
};

static void contest_release(struct contest *contest)
{
    for (size_t i = 0; i < contest->bar_count; i++)
        bitmap_destroy(&contest->bars[i].nodes);
    free(contest->bars);
    free(contest->lanes);
}

static struct footing footing_of(const struct ticket *ticket)
{
    return (struct footing){ ticket->shape->partition, ticket->run->qos };
}

static bool has_prey(const struct core *core, struct footing footing)
{
    for (const struct echelon *echelon = core->preemption->echelons; echelon;
         echelon = echelon->hh.next)
        if (footing_outranks(core, footing, echelon->footing))
            return true;
    return false;
}

/* Up to the last whose jobs may preempt some that hold nodes. */
static void list_lanes(struct contest *contest)
{
    struct core *core = contest->core;
    OWNED(queue_walk_release) struct queue_walk walk = { 0 };
    for (size_t i = 0; i < core->partition_count; i++) {
        const struct live_partition *partition = &core->partitions[i];
        if (core->settings->preempt.type == PREEMPT_BY_PARTITION &&
            !has_prey(core, (struct footing){ .partition = partition }))
            continue;
        for (uint32_t j = 0; j < partition->shapes.count; j++)
            queue_walk_add_shape(&walk,
                                 CONTAINER_OF(heap_at(&partition->shapes, j), struct shape, item));
    }
    size_t wanted = 0;
    for (const struct ticket *ticket; (ticket = queue_walk_next(&walk));) {
        queue_walk_skip_lane(&walk);
        APPEND(contest->lanes, contest->lane_count, ticket->lane->key);
        if (has_prey(core, footing_of(ticket)))
            wanted = contest->lane_count;
    }
    core->preemption->effort += contest->lane_count;
    contest->lane_count = wanted;
}

static struct ticket *first_in_lane(const struct contest *contest, size_t index)
{
    const struct lane *lane = NULL;
    if (index < contest->lane_count)
        lane = lane_find(contest->core, &contest->lanes[index]);
    return lane && !lane->list ? lane_first_ticket(lane) : NULL;
}

static bool is_barred(const struct core *core, const struct ticket *ticket, const struct bar *bar)
{
    const struct footing footing = footing_of(ticket);
    const struct wish wish = wish_of(ticket->run, ticket->shape);
    return wish_end(&wish, wall_time(core), wish.minutes) > bar->from &&
           (bar->footing.qos == footing.qos || !footing_outranks(core, footing, bar->footing));
}

/* A job that reservations keep waiting has no use for nodes until its booked start, and neither
 * has one that must let it go first. */
static int64_t wanted_from(const struct contest *contest, const struct ticket *ticket)
{
    struct core *core = contest->core;
    if (bounds_reason(core, ticket->run, ticket->shape)) {
        const struct plan *plan = plan_find(core, ticket->run->serial, ticket->shape->partition, 0);
        return plan ? plan->booking.start : NEVER;
    }
    int64_t from = 0;
    for (const struct bar *bar = contest->bars; bar < contest->bars + contest->bar_count; bar++)
        if (bar->from > from && is_barred(core, ticket, bar) &&
            hwloc_bitmap_isincluded(ticket->shape->eligible, bar->nodes))
            from = bar->from;
    return from;
}

static void raise_bar(struct contest *contest, const struct ticket *ticket)
{
    const struct footing footing = footing_of(ticket);
    const struct shape *shape = ticket->shape;
    int64_t from = wanted_from(contest, ticket);
    size_t at = 0;
    while (at < contest->bar_count &&
           (contest->bars[at].footing.partition != footing.partition ||
            contest->bars[at].footing.qos != footing.qos || contest->bars[at].from != from))
        at++;
    if (at == contest->bar_count)
        APPEND(contest->bars, contest->bar_count, (struct bar){ footing, from, bitmap_new() });
    hwloc_bitmap_or(contest->bars[at].nodes, contest->bars[at].nodes,
                    shape->needs_only_required ? shape->required : shape->eligible);
}

static void add_bid(const struct contest *contest, struct trial *trial, const struct ticket *ticket)
{
    SCOPED_BITMAP(nodes);
    hwloc_bitmap_copy(nodes, contest->core->ready);
    for (const struct bar *bar = contest->bars; bar < contest->bars + contest->bar_count; bar++)
        if (is_barred(contest->core, ticket, bar))
            hwloc_bitmap_andnot(nodes, nodes, bar->nodes);
    const struct wish wish = wish_of(ticket->run, ticket->shape);
    bounds_narrow(contest->core, &wish, nodes);
    trial_add_bid(trial, ticket->run, ticket->shape, nodes);
}

/* One that fits as things are was kept waiting only by jobs that it may preempt. */
static bool choose(struct trial *trial, struct victim **victims, size_t *count)
{
    struct core *core = trial->core;
    struct bid *bid = trial->bids;
    SCOPED_BITMAP(open);
    hwloc_bitmap_and(open, bid->nodes, core->open);
    const struct pool pool = { core->rooms, open, .uid = bid->run->uid };
    *count = 0;
    if (trial->bid_count == 1 && !bid->shape->licenses && fit_find(core, bid->shape, &pool, NULL))
        return preferences_fit(core, bid->run, bid->shape, &pool, &bid->fit);
    return victims_choose(trial, victims, count);
}

static bool is_within_limits(const struct trial *trial, const struct ticket *ticket)
{
    struct seating *seatings = SCRATCH_NEW(trial->core, struct seating, trial->bid_count);
    for (size_t i = 0; i < trial->bid_count; i++)
        seatings[i] =
            (struct seating){ i ? trial->bids[i].run->tickets : ticket, &trial->bids[i].fit };
    return limits_allow_together(trial->core, seatings, trial->bid_count);
}

static bool is_claimed(const struct fit *fit)
{
    for (uint32_t i = 0; i < fit->count; i++)
        if (fit->picks[i].node->claims)
            return true;
    return false;
}

static bool try_to_preempt(const struct contest *contest, const struct ticket *ticket)
{
    struct core *core = contest->core;
    SCRATCH_SCOPE(core);
    SCOPED_TRIAL(trial, core);
    add_bid(contest, &trial, ticket);
    for (uint32_t offset = 1; offset < ticket->run->het_count; offset++) {
        const struct run *component = component_of(core, ticket->run, offset);
        if (!component || !component->tickets)
            return false;
        add_bid(contest, &trial, component->tickets);
    }
    struct victim *victims = NULL;
    size_t count;
    if (hwloc_bitmap_iszero(trial.bids->nodes) || !choose(&trial, &victims, &count) ||
        !is_within_limits(&trial, ticket))
        return false;
    struct run *run = ticket->run;
    if (!run_may_start(run) && is_claimed(&trial.bids->fit))
        return false;
    if (!siblings_let_start(core, run,
                            true)) { /* nobody makes way for a job that may go elsewhere */
        siblings_keep_room(core, run, NULL, &trial.bids->fit);
        return true;
    }
    if (!promise_make(&trial))
        return false;
    for (size_t i = 0; i < count; i++)
        evict(core, victims[i].run, victims[i].action, trial.bids->run->id);
    return true;
}

static bool lacks_only_room(struct core *core, struct ticket *ticket)
{
    return !array_is_at_limit(ticket->run) && !components_obstacle(core, ticket->run) &&
           !limits_hold_back(core, ticket) && shape_fits_alive(core, ticket->shape) &&
           (core->settings->preempt.reclaim_licenses || licenses_suffice(core, ticket->shape));
}

static void hold_contest(struct core *core)
{
    OWNED(contest_release) struct contest contest = { .core = core };
    list_lanes(&contest);
    unsigned made = 0;
    for (size_t i = 0; i < contest.lane_count; i++) {
        struct ticket *ticket;
        for (bool is_first = true;
             (ticket = first_in_lane(&contest, i)) && lacks_only_room(core, ticket);
             is_first = false) {
            /* Each promise asks for another pass, which goes on in the right order. */
            const struct ticket *next = is_first ? NULL : first_in_lane(&contest, i + 1);
            if (made == PROMISES_IN_A_SLICE || core->preemption->promise_count >= MAX_PROMISES ||
                (next && ticket_is_ahead(next, ticket)))
                return;
            if (ticket->run->het_offset || !has_prey(core, footing_of(ticket)) ||
                !try_to_preempt(&contest, ticket)) {
                if (!ticket->lane->list && limits_may_reserve(core, ticket))
                    raise_bar(&contest, ticket);
                break;
            }
            made++;
        }
    }
}

static void wake(struct core *core, struct timer *timer)
{
    core->must_schedule = true;
}

static bool has_candidates(const struct core *core)
{
    for (const struct echelon *echelon = core->preemption->echelons; echelon;
         echelon = echelon->hh.next)
        if (terms_of(core, echelon->footing).action)
            return true;
    return false;
}

static bool misses_a_node(const struct core *core)
{
    for (const struct live_node *node = core->nodes; node < core->nodes + core->node_count; node++)
        if (!node->registered && !node_is_down(node) && !node_is_drained(node))
            return true;
    return false;
}

void contenders_try(struct core *core)
{
    struct preemption *preemption = core->preemption;
    if (!preemption->roll_call_until_us)
        preemption->roll_call_until_us = core->now.monotonic_us + SECONDS(ROLL_CALL_SECONDS);
    if (!has_candidates(core))
        return;
    int64_t until_us = preemption->rest_until_us;
    if (preemption->roll_call_until_us > core->now.monotonic_us && misses_a_node(core))
        until_us = MAX(until_us, preemption->roll_call_until_us);
    if (until_us > core->now.monotonic_us) {
        timer_set(&core->timeouts, &preemption->rested, until_us, wake);
        return;
    }
    preemption->effort = 0;
    hold_contest(core);
    preemption->rest_until_us =
        MAX(preemption->rest_until_us, core->now.monotonic_us - ALLOWANCE_US) +
        (int64_t)preemption->effort * REST_US_PER_EFFORT;
}
