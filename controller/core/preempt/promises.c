#include "controller/core/preempt/promises.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/amounts.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/reservations/bounds.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/wire/wire.h"

static struct placement *placement_of(struct core *core, const struct fit *fit)
{
    struct placer placer = placer_new(core, fit->count);
    for (const struct pick *pick = fit->picks; pick < fit->picks + fit->count; pick++) {
        placer.devices[placer.count] = pick->devices;
        placer_add(core, &placer, pick->node, pick->cores * pick->node->threads, pick->tasks,
                   pick->memory, NULL);
    }
    return placer_finish(core, &placer);
}

bool promise_make(struct trial *trial)
{
    struct core *core = trial->core;
    for (struct bid *bid = trial->bids; bid < trial->bids + trial->bid_count; bid++) {
        struct placement *placement = placement_of(core, &bid->fit);
        const struct promise promise = { .partition = bid->shape->partition->declared->name,
                                         .placement = placement,
                                         .reservation_id =
                                             reservation_id_of(bid->shape->reservation) };
        struct job *job = run_load(core, bid->run);
        billing_describe(core, job, bid->shape->partition, placement);
        queue_note_obstacle(bid->run, job);
        if (job->array_pending && !(bid->run = array_take_next(core, bid->run, job)))
            return false;
        job->promise = &promise;
        run_store(core, bid->run, job);
    }
    return true;
}

void promise_forget(struct core *core, struct run *run)
{
    struct live_promise *promise = run->annex->promise;
    if (!promise)
        return;
    for (struct pledge *pledge = promise->pledges; pledge < promise->pledges + promise->count;
         pledge++) {
        if (!pledge->node)
            continue;
        DL_DELETE(pledge->node->pledges, pledge);
        node_refresh(core, pledge->node);
    }
    licenses_add_to(core->licenses_promised, promise->licenses, -1);
    licenses_destroy(&promise->licenses);
    DL_DELETE(core->preemption->promises, promise);
    core->preemption->promise_count--;
    free(promise->record);
    free(promise);
    run_annex(run)->promise = NULL;
}

static bool has_ticket_for(const struct run *run, const struct live_partition *partition,
                           uint32_t reservation_id)
{
    for (const struct ticket *ticket = run->tickets; ticket; ticket = ticket->next)
        if (ticket->shape->partition == partition &&
            reservation_id_of(ticket->shape->reservation) == reservation_id)
            return true;
    return false;
}

void promise_update(struct core *core, struct run *run, const struct job *job)
{
    promise_forget(core, run);
    if (job->state != JOB_STATE_PENDING || !job->promise)
        return;
    const struct placement *placement = job->promise->placement;
    const char **names = placement_names(core, placement);
    struct live_promise *promise = run_annex(run)->promise =
        xcalloc(1, sizeof *promise + placement->cpus_count * sizeof(struct pledge));
    promise->run = run;
    promise->record = wire_clone(&promise_type, job->promise);
    promise->licenses = licenses_of(core, job);
    struct live_partition *partition = partition_find(core, job->promise->partition);
    promise->keeps_nodes = spec_keeps_nodes(job->spec, partition);
    promise->keeper_uid = spec_keeper(job->spec, job->uid);
    promise->is_void = !has_ticket_for(run, partition, job->promise->reservation_id);
    promise->count = placement->cpus_count;
    for (size_t i = 0; i < promise->count; i++) {
        struct pledge *pledge = &promise->pledges[i];
        *pledge = (struct pledge){ .promise = promise, .node = node_find(core, names[i]) };
        promise->is_void |= !pledge->node;
        if (!pledge->node)
            continue;
        DL_APPEND(pledge->node->pledges, pledge);
        node_refresh(core, pledge->node);
    }
    licenses_add_to(core->licenses_promised, promise->licenses, 1);
    DL_APPEND(core->preemption->promises, promise);
    core->preemption->promise_count++;
    if (promise->is_void) {
        core->preemption->has_void_promise = core->must_schedule = true;
        return;
    }
    queue_remove(core, run);
    run->obstacle = JOB_REASON_RESOURCES;
}

static struct run *member_of(struct core *core, struct run *run, uint32_t offset)
{
    return run->het_count ? component_of(core, run, offset) : run;
}

static void withdraw(struct core *core, struct run *run)
{
    note(core, "job %u cannot have the room that was made for it, and is queued again", run->id);
    for (uint32_t offset = 0; offset < MAX(run->het_count, 1U); offset++) {
        struct run *member = member_of(core, run, offset);
        if (!member || !member->annex->promise)
            continue;
        struct job *job = run_load(core, member);
        job->promise = NULL;
        run_store(core, member, job);
        if (member->member)
            array_let_in(core, member->member->array);
    }
    /* Or the same promise might be made again without end. */
    core->preemption->rest_until_us = core->now.monotonic_us + SECONDS(1);
}

static bool add_bid(struct trial *trial, struct run *run)
{
    struct core *core = trial->core;
    if (!run || !run->annex->promise || run->annex->promise->is_void || !run_may_start(run))
        return false;
    struct error ignored;
    const struct promise *record = run->annex->promise->record;
    struct live_reservation *reservation = reservation_by_id(core, record->reservation_id);
    if ((record->reservation_id && !reservation) || !tenants_may_enter(reservation))
        return false;
    const struct shape *shape = shape_get_in(
        core, run_load(core, run), partition_find(core, record->partition), reservation, &ignored);
    if (!shape)
        return false;
    SCOPED_BITMAP(nodes);
    for (size_t i = 0; i < run->annex->promise->count; i++)
        hwloc_bitmap_set(nodes, run->annex->promise->pledges[i].node->rank);
    hwloc_bitmap_t promised = bitmap_new();
    hwloc_bitmap_copy(promised, nodes);
    const struct wish wish = wish_of(run, shape);
    bounds_narrow(core, &wish, nodes);
    trial_add_bid(trial, run, shape, nodes);
    trial->bids[trial->bid_count - 1].promised = promised;
    return true;
}

/* Lets the bids have the cores of the paused jobs that they may preempt, or takes them back. */
static void borrow(struct trial *trial, hwloc_const_bitmap_t nodes, bool borrows)
{
    struct core *core = trial->core;
    FOR_EACH_BIT (rank, nodes) {
        for (struct share *share = core->ranked_nodes[rank]->shares; share; share = share->next) {
            struct tenure *tenure = share->allocation->run->annex->tenure;
            if (!tenure || !tenure->pause_order)
                continue;
            bool lends = borrows && trial_may_preempt(trial, tenure);
            tenure->verdict = lends ? PREEMPT_ACTION_SUSPEND : PREEMPT_ACTION_OFF;
            share->allocation->keeps_cores = !lends;
        }
        node_count_free_cores(core, core->ranked_nodes[rank]);
    }
}

static bool fits(struct trial *trial, hwloc_const_bitmap_t nodes, bool now)
{
    trial->is_for_now = now;
    trial_count_licenses(trial);
    FOR_EACH_BIT (rank, nodes)
        trial_take_node(trial, (uint32_t)rank);
    return trial_fits(trial);
}

static bool has_one_down(const struct core *core, hwloc_const_bitmap_t nodes)
{
    FOR_EACH_BIT (rank, nodes)
        if (node_is_down(core->ranked_nodes[rank]) || node_is_drained(core->ranked_nodes[rank]))
            return true;
    return false;
}

static bool is_within_limits(const struct trial *trial)
{
    struct redemption *parts = SCRATCH_NEW(trial->core, struct redemption, trial->bid_count);
    for (size_t i = 0; i < trial->bid_count; i++)
        parts[i] =
            (struct redemption){ trial->bids[i].run, trial->bids[i].shape, &trial->bids[i].fit };
    return limits_redeem(trial->core, parts, trial->bid_count);
}

static void review(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    SCOPED_TRIAL(trial, core);
    SCOPED_BITMAP(nodes);
    bool holds = true;
    for (uint32_t offset = 0; holds && offset < MAX(run->het_count, 1U); offset++)
        if ((holds = add_bid(&trial, member_of(core, run, offset))))
            hwloc_bitmap_or(nodes, nodes, trial.bids[offset].nodes);
    if (!holds || has_one_down(core, nodes)) {
        withdraw(core, run);
        return;
    }
    borrow(&trial, nodes, true);
    holds = fits(&trial, nodes, false);
    bool is_ripe =
        holds && hwloc_bitmap_isincluded(nodes, core->ready) && fits(&trial, nodes, true);
    if (is_ripe)
        holds = is_ripe = is_within_limits(&trial);
    for (size_t i = 0; is_ripe && i < trial.bid_count; i++)
        allocation_create(core, trial.bids[i].run, trial.bids[i].shape, &trial.bids[i].fit);
    borrow(&trial, nodes, false);
    if (!holds)
        withdraw(core, run);
    /* The first component's script, or its client, is told where the others run. */
    for (size_t i = is_ripe ? trial.bid_count : 0; i-- > 0;) {
        const struct bid *bid = &trial.bids[i];
        run_start(core, bid->run, run_load(core, bid->run), bid->shape, &bid->fit);
    }
}

static bool is_due(const struct live_promise *promise, hwloc_const_bitmap_t nodes)
{
    if (promise->is_void || promise->licenses)
        return true;
    for (size_t i = 0; i < promise->count; i++)
        if (hwloc_bitmap_isset(nodes, promise->pledges[i].node->rank))
            return true;
    return false;
}

void promises_review(struct core *core, hwloc_const_bitmap_t nodes)
{
    struct preemption *preemption = core->preemption;
    preemption->has_void_promise = false;
    uint64_t *serials = SCRATCH_NEW(core, uint64_t, preemption->promise_count);
    size_t count = 0;
    for (const struct live_promise *promise = preemption->promises; promise;
         promise = promise->next)
        if (is_due(promise, nodes))
            serials[count++] = promise->run->serial;
    for (size_t i = 0; i < count; i++) {
        struct run *run = run_by_serial(core, serials[i]);
        if (run && run->annex->promise)
            review(core, run);
    }
}
