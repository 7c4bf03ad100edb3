#include "controller/core/schedule/scheduler.h"

#include "controller/core/diagnostics.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/limits/gates.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/schedule/together.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/site/vetting.h"
#include "controller/core/timeline/backfill.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/workflow/licenses.h"

/* The first shape of all the partitions that still have an open node. */
static struct shape *next_shape(struct core *core, hwloc_const_bitmap_t open)
{
    struct shape *best = NULL;
    for (size_t i = 0; i < core->partition_count; i++) {
        struct live_partition *partition = &core->partitions[i];
        struct heap_item *first = heap_first(&partition->shapes);
        if (!first || partition->passed_in == core->pass)
            continue;
        struct shape *shape = CONTAINER_OF(first, struct shape, item);
        if (best && !queue_is_ahead(shape, best))
            continue;
        if (hwloc_bitmap_intersects(partition->nodes, open))
            best = shape;
        else
            partition->passed_in = core->pass;
    }
    return best;
}

/* Lanes that may not have nodes kept for them give way to the shape's next, until the pass ends. */
static void pass_over(struct core *core, struct shape *shape)
{
    while (shape->lanes.count && !limits_may_reserve(core, queue_first_ticket(shape)))
        lane_park(core, queue_first_ticket(shape)->lane, JOB_REASON_RESOURCES, &core->tried_lanes);
}

hwloc_const_bitmap_t scheduler_claim(const struct core *core, const struct shape *shape)
{
    return core->settings->strict_fifo && !shape->reservation ? shape->partition->nodes
                                                              : shape_wanted_nodes(shape);
}

static void set_aside(struct core *core, struct shape *shape, hwloc_bitmap_t open,
                      hwloc_bitmap_t claimed)
{
    if (!shape_fits_alive(core, shape)) {
        shape_move(core, shape, &core->stalled_shapes);
        return;
    }
    if (!limits_may_reserve(core, queue_first_ticket(shape))) {
        pass_over(core, shape);
        return;
    }
    hwloc_const_bitmap_t claim = scheduler_claim(core, shape);
    shape->lacks_room = !hwloc_bitmap_intersects(claim, claimed);
    hwloc_bitmap_or(claimed, claimed, claim);
    hwloc_bitmap_andnot(open, open, claim);
    shape_move(core, shape, &core->tried_shapes);
}

/* Components claim nodes together, and only if that can do them any good. */
static void set_components_aside(struct core *core, const struct run *run, hwloc_bitmap_t open,
                                 hwloc_bitmap_t claimed)
{
    bool can_wait = together_can_wait(core, run);
    SCOPED_BITMAP(claimed_before);
    hwloc_bitmap_copy(claimed_before, claimed);
    for (uint32_t offset = 0; offset < run->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        for (const struct ticket *ticket = component ? component->tickets : NULL; ticket;
             ticket = ticket->next) {
            if (ticket->lane->list)
                continue;
            SCOPED_BITMAP(with_own);
            hwloc_bitmap_copy(with_own, claimed_before);
            if (can_wait)
                set_aside(core, ticket->shape, open, with_own);
            else
                shape_move(core, ticket->shape, &core->stalled_shapes);
            hwloc_bitmap_or(claimed, claimed, with_own);
        }
    }
}

/* Jobs that wait for licenses leave the nodes to others, but for those that they have booked. */
static void close_booked_for_licenses(const struct core *core, hwloc_bitmap_t open)
{
    for (const struct booking *booking = core->timeline->placed; booking; booking = booking->next)
        for (uint32_t i = 0; booking->licenses && i < booking->fit.count; i++)
            hwloc_bitmap_clr(open, booking->fit.picks[i].node->rank);
}

/* The first component has the licenses for all. */
static const struct shape *licensed_shape(struct core *core, const struct shape *shape)
{
    const struct run *leader = component_of(core, queue_first_of(shape), 0);
    return leader && leader->tickets ? leader->tickets->shape : shape;
}

static void start_in_order(struct core *core)
{
    core->pass++;
    struct pass_report report = { .duration_us = -diagnostics_stopwatch(core) };
    if (core->stalled_version != core->alive_version)
        queue_take_back(core, &core->stalled_shapes);
    core->stalled_version = core->alive_version;

    SCOPED_BITMAP(open);
    SCOPED_BITMAP(claimed);
    hwloc_bitmap_copy(open, core->open);
    unsigned starts = 0;
    bool has_stale_claim = false, has_unlicensed = false;
    struct shape *shape;
    while (starts < STARTS_IN_A_SLICE && (shape = next_shape(core, open))) {
        report.depth++;
        struct ticket *ticket = queue_first_ticket(shape);
        struct run *run = ticket->run;
        bool has_other_tickets = run->tickets->next;
        bool is_throttled = array_is_at_limit(run);
        if (!is_throttled && limits_hold_back(core, ticket))
            continue;
        if (is_throttled) {
            array_hold_back(core, run);
        } else if (!licenses_suffice(core, licensed_shape(core, shape))) {
            if (!has_unlicensed)
                close_booked_for_licenses(core, open);
            has_unlicensed = true;
            shape_move(core, shape, &core->tried_shapes);
            continue;
        } else if (ticket_start(core, ticket, &(struct chance){ .open = open })) {
            starts++;
            hwloc_bitmap_and(open, open, core->open);
        } else if (ticket->lane->list) { /* it would get more than a limit allows */
            continue;
        } else {
            if (run->het_count)
                set_components_aside(core, run, open, claimed);
            else
                set_aside(core, shape, open, claimed);
            continue;
        }
        /* It may have claimed nodes in another of its partitions. */
        has_stale_claim |= has_other_tickets && !hwloc_bitmap_iszero(claimed);
    }
    lanes_unpark(core, &core->tried_lanes);
    queue_take_back(core, &core->tried_shapes);
    report.duration_us += diagnostics_stopwatch(core);
    diagnostics_count_pass(core, report);
    core->must_schedule = starts == STARTS_IN_A_SLICE || has_stale_claim;
}

/* Not every chance has an event of its own: a begin time comes, or a node confirms an end. */
static void call_external_scheduler(struct core *core)
{
    if (core->must_schedule)
        announce(core, (struct event){ .topic = TOPIC_CLUSTER,
                                       .state = "SCHEDULE",
                                       .name = core->settings->cluster_name });
    core->must_schedule = false;
}

static void run_pass(struct core *core, bool may_wait)
{
    reservations_notice_changes(core);
    gates_let_through(core);
    if (may_wait && pass_awaits_plugin(core))
        return;
    if (core->settings->external_scheduler) {
        call_external_scheduler(core);
        return;
    }
    bool has_changed = core->must_schedule;
    if (has_changed)
        start_in_order(core);
    siblings_end_pass(core);
    backfill_advance(core, has_changed);
    siblings_end_pass(core);
}

void scheduler_run(struct core *core)
{
    run_pass(core, true);
}

void scheduler_run_at_once(struct core *core)
{
    run_pass(core, false);
}

bool scheduler_has_work(const struct core *core)
{
    return core->must_schedule || core->limits.loosened || backfill_is_under_way(core);
}
