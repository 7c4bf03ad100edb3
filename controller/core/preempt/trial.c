#include "controller/core/preempt/trial.h"

#include "controller/core/gres/holdings.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/priority/priority.h"
#include "controller/core/schedule/labels.h"
#include "controller/core/workflow/licenses.h"

struct trial trial_new(struct core *core)
{
    struct preemption *preemption = core->preemption;
    if (!preemption->rooms) {
        preemption->rooms = xcalloc(core->node_count + 1, sizeof *preemption->rooms);
        preemption->free_cores =
            (hwloc_bitmap_t *)xcalloc(core->node_count + 1, sizeof(hwloc_bitmap_t));
    }
    return (struct trial){ .core = core, .nodes = bitmap_new() };
}

void trial_release(struct trial *trial)
{
    for (size_t i = 0; i < trial->bid_count; i++) {
        bitmap_destroy(&trial->bids[i].nodes);
        bitmap_destroy(&trial->bids[i].promised);
    }
    free(trial->bids);
    bitmap_destroy(&trial->nodes);
}

void trial_add_bid(struct trial *trial, struct run *run, const struct shape *shape,
                   hwloc_const_bitmap_t nodes)
{
    struct core *core = trial->core;
    struct bid bid = { run,
                       shape,
                       { shape->partition, run->qos },
                       priority_of_run(core, run, run_load(core, run)),
                       .nodes = bitmap_new() };
    OWNED(bitmap_destroy) hwloc_bitmap_t labelled = NULL;
    hwloc_bitmap_and(bid.nodes, nodes, shape->eligible);
    hwloc_bitmap_and(bid.nodes, bid.nodes, labels_allow(core, run, bid.nodes, &labelled));
    APPEND(trial->bids, trial->bid_count, bid);
}

static bool is_own(const struct trial *trial, const struct live_promise *promise)
{
    return promise->run->id - promise->run->het_offset == trial->bids->run->id;
}

void trial_count_licenses(struct trial *trial)
{
    struct core *core = trial->core;
    if (!trial->bids->shape->licenses)
        return;
    const struct workflow_settings *settings = &core->settings->workflow;
    int64_t *spare = trial->spare_licenses = SCRATCH_NEW(core, int64_t, settings->license_count);
    for (size_t i = 0; i < settings->license_count; i++)
        spare[i] = (int64_t)settings->licenses[i].count - core->licenses_used[i];
    if (trial->is_for_now)
        return;
    for (const struct tenure *tenure = core->preemption->leaving; tenure; tenure = tenure->next)
        licenses_add_to(spare, tenure->run->annex->licenses, 1);
    for (const struct live_promise *other = core->preemption->promises; other; other = other->next)
        if (!is_own(trial, other))
            licenses_add_to(spare, other->licenses, -1);
}

static struct room room_without_victims(struct core *core, const struct live_node *node,
                                        bool have_left, hwloc_bitmap_t free_cores,
                                        struct stock **stock)
{
    struct room room = core->rooms[node->rank];
    room.stock = *stock = stock_copy(room.stock, &core->scratch);
    hwloc_bitmap_copy(free_cores, node->usable_cores);
    for (const struct share *share = node->shares; share; share = share->next) {
        const struct tenure *tenure = share->allocation->run->annex->tenure;
        bool lends = tenure && tenure->verdict == PREEMPT_ACTION_SUSPEND;
        bool goes = tenure && !lends && (tenure->verdict || (tenure->is_leaving && have_left));
        if (!lends && !goes) {
            if (allocation_holds_cores(share->allocation))
                hwloc_bitmap_andnot(free_cores, free_cores, share->cores);
            continue;
        }
        room.jobs--;
        room.keepers -= share->allocation->keeps_nodes;
        if (goes) {
            room.memory += share->memory_taken;
            stock_give_back(*stock, share->devices);
        }
    }
    room.cores = bitmap_count(free_cores);
    if (*stock)
        (*stock)->free_cores = free_cores;
    return room;
}

static void occupy(const struct core *core, struct room *room, uint32_t cores, uint64_t memory)
{
    room->cores -= MIN(cores, room->cores);
    if (core->settings->count_memory)
        room->memory -= MIN(memory, room->memory);
    room->jobs++;
}

static void deduct(struct core *core, const struct pledge *pledge, struct room *room,
                   struct stock *stock)
{
    const struct live_promise *promise = pledge->promise;
    const struct placement *placement = promise->record->placement;
    uint32_t at = (uint32_t)(pledge - promise->pledges);
    occupy(core, room, placement->cpus[at] / pledge->node->threads, placement->memory[at]);
    stock_take(stock, devices_placed(core, stock, placement, at));
    if (promise->keeps_nodes && !room->keepers++)
        room->keeper_uid = promise->keeper_uid;
}

void trial_take_node(struct trial *trial, uint32_t rank)
{
    struct core *core = trial->core;
    const struct live_node *node = core->ranked_nodes[rank];
    struct room *room = &core->preemption->rooms[rank];
    hwloc_bitmap_t *free_cores = &core->preemption->free_cores[rank];
    if (!*free_cores)
        *free_cores = bitmap_new();
    hwloc_bitmap_set(trial->nodes, rank);
    struct stock *stock, *stock_now;
    *room = room_without_victims(core, node, true, *free_cores, &stock);
    for (const struct pledge *pledge = node->pledges; pledge; pledge = pledge->next)
        if (!is_own(trial, pledge->promise))
            deduct(core, pledge, room, stock);
    if (!trial->is_for_now)
        return;
    /* It takes only what is free already, and what the other promises can do without. */
    struct room now = room_without_victims(core, node, false, *free_cores, &stock_now);
    room->cores = MIN(room->cores, now.cores);
    room->memory = MIN(room->memory, now.memory);
    room->jobs = MAX(room->jobs, now.jobs);
    if (now.keepers) {
        room->keepers = now.keepers;
        room->keeper_uid = now.keeper_uid;
    }
    for (size_t i = 0; stock && i < stock->count; i++)
        stock->lots[i].free = MIN(stock->lots[i].free, stock_now->lots[i].free);
}

bool trial_may_use(const struct trial *trial, uint32_t rank)
{
    for (size_t i = 0; i < trial->bid_count; i++)
        if (hwloc_bitmap_isset(trial->bids[i].nodes, rank))
            return true;
    return false;
}

bool trial_may_preempt(const struct trial *trial, const struct tenure *tenure)
{
    for (size_t i = 0; i < trial->bid_count; i++)
        if (!may_preempt(trial->core, trial->bids[i].footing, trial->bids[i].priority,
                         tenure->echelon->footing, tenure->run->priority))
            return false;
    return true;
}

static void seat(struct trial *trial, const struct fit *fit)
{
    struct core *core = trial->core;
    for (const struct pick *pick = fit->picks; pick < fit->picks + fit->count; pick++) {
        struct room *room = &core->preemption->rooms[pick->node->rank];
        occupy(core, room, pick->cores, pick->memory);
        struct stock *left = stock_copy(room->stock, &core->scratch);
        stock_take(left, pick->devices);
        room->stock = left;
    }
}

/* On only some of the nodes of its promise, the victims on the others would have left in vain. */
static bool find_fit(struct core *core, const struct bid *bid, const struct pool *pool,
                     struct fit *out)
{
    if (!bid->promised)
        return fit_find(core, bid->shape, pool, out);
    struct shape pinned = *bid->shape;
    pinned.required = bid->promised;
    pinned.nodes.least = pinned.nodes.wanted = pinned.nodes.most = bitmap_count(bid->promised);
    return fit_find(core, &pinned, pool, out);
}

bool trial_fits(struct trial *trial)
{
    struct core *core = trial->core;
    if (trial->spare_licenses &&
        !licenses_are_within(trial->bids->shape->licenses, trial->spare_licenses))
        return false;
    SCOPED_BITMAP(nodes);
    struct fit *fits = SCRATCH_NEW(core, struct fit, trial->bid_count);
    size_t seated = 0;
    for (; seated < trial->bid_count; seated++) {
        const struct bid *bid = &trial->bids[seated];
        hwloc_bitmap_and(nodes, trial->nodes, bid->nodes);
        const struct pool pool = { core->preemption->rooms, nodes, .uid = bid->run->uid };
        if (!find_fit(core, bid, &pool, &fits[seated]))
            break;
        if (seated + 1 < trial->bid_count)
            seat(trial, &fits[seated]);
    }
    for (size_t i = 0; i < seated; i++) {
        for (uint32_t j = 0; i + 1 < trial->bid_count && j < fits[i].count; j++)
            trial_take_node(trial, fits[i].picks[j].node->rank);
        if (seated == trial->bid_count)
            trial->bids[i].fit = fits[i];
    }
    return seated == trial->bid_count;
}
