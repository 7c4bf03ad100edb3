#include "controller/core/jobs/allocation.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/vacancies.h"
#include "controller/core/gres/holdings.h"
#include "controller/core/gres/jobs.h"
#include "controller/core/limits/amounts.h"
#include "controller/core/reservations/bounds.h"
#include "schemas/values/hostlist.h"

#include <assert.h>

static struct allocation *allocation_new(struct run *run, size_t count, bool keeps_nodes)
{
    struct allocation *allocation = xcalloc(1, sizeof *allocation + count * sizeof(struct share));
    allocation->run = run;
    allocation->count = (uint32_t)count;
    allocation->keeps_nodes = keeps_nodes;
    run->allocation = allocation;
    return allocation;
}

/* A core may be in several shares, and is free when it is in none but suspended ones. */
void node_count_free_cores(struct core *core, struct live_node *node)
{
    hwloc_bitmap_copy(node->free_cores, node->usable_cores);
    for (const struct share *share = node->shares; share; share = share->next)
        if (allocation_holds_cores(share->allocation))
            hwloc_bitmap_andnot(node->free_cores, node->free_cores, share->cores);
    vacancies_update(core, node);
}

void allocation_set_suspended(struct core *core, struct allocation *allocation, bool suspended)
{
    allocation->suspended = suspended;
    FOR_EACH_SHARE (share, allocation) {
        node_count_free_cores(core, share->node);
        node_refresh(core, share->node);
    }
}

static void share_hold(struct core *core, struct allocation *allocation, struct share *share)
{
    struct live_node *node = share->node;
    struct room *room = &core->rooms[node->rank];
    share->allocation = allocation;
    share->idle_cpus = share->cpus;
    share->idle_memory = share->memory;
    if (core->settings->count_memory && !share->unsettled)
        share->memory_taken = MIN(share->memory, room->memory);
    room->memory -= share->memory_taken;
    hwloc_bitmap_andnot(node->free_cores, node->free_cores, share->cores);
    vacancies_update(core, node);
    room->jobs++;
    if (allocation->keeps_nodes) {
        room->keepers++;
        room->keeper_uid = allocation->keeper_uid;
    }
    node->unsettled += share->unsettled;
    node->sharers += allocation->jobs_per_core != 0;
    DL_APPEND(node->shares, share);
    allocation->held++;
    node_refresh(core, node);
}

void share_give_back(struct core *core, struct share *share)
{
    struct live_node *node = share->node;
    struct room *room = &core->rooms[node->rank];
    room->memory += share->memory_taken;
    room->jobs--;
    room->keepers -= share->allocation->keeps_nodes;
    node->unsettled -= share->unsettled;
    node->sharers -= share->allocation->jobs_per_core != 0;
    node->last_busy = wall_time(core);
    share_return_devices(share);
    DL_DELETE(node->shares, share);
    node_count_free_cores(core, node);
    share->allocation->held--;
    share->node = NULL;
    bitmap_destroy(&share->cores);
    bitmap_destroy(&share->idle_threads);
    node_refresh(core, node);
}

void allocation_create(struct core *core, struct run *run, const struct shape *shape,
                       const struct fit *fit)
{
    struct allocation *allocation = allocation_new(run, fit->count, shape->demand.keeps_nodes);
    allocation->keeper_uid = shape->demand.keeper_uid;
    allocation->jobs_per_core = shape->demand.cpus.jobs_per_core;
    allocation->partition = shape->demand.partition;
    for (size_t i = 0; i < fit->count; i++) {
        const struct pick *pick = &fit->picks[i];
        struct share *share = &allocation->shares[i];
        *share = (struct share){ .node = pick->node,
                                 .cpus = pick->cores * pick->node->threads,
                                 .tasks = pick->tasks,
                                 .memory = pick->memory,
                                 .cores = bitmap_new() };
        shape_gres_choose_cores(shape, pick, share->cores);
        bounds_choose_cores(core, shape, pick, share->cores);
        cores_choose(&shape->demand, pick->node, pick->cores, share->cores);
        share_take_devices(share, pick->devices);
        share_hold(core, allocation, share);
    }
}

/* Which nodes have confirmed a job's end is not stored, and those that have may since have given
 * its cores to others. So the shares of a completing job hold no cores, and instead keep new work
 * off their nodes until those confirm again. */
void allocation_restore(struct core *core, struct run *run, const struct job *job)
{
    const struct placement *placement = job->placement;
    const char **names = placement_names(core, placement);
    const struct live_partition *partition = partition_find(core, job->partition);
    struct allocation *allocation =
        allocation_new(run, placement->cpus_count, spec_keeps_nodes(job->spec, partition));
    allocation->keeper_uid = spec_keeper(job->spec, job->uid);
    allocation->jobs_per_core = job->jobs_per_core;
    allocation->lead = job->batch_node;
    allocation->keeps_cores = job->pause_order;
    allocation->partition = partition ? (uint32_t)(partition - core->partitions) : INFINITE32;
    for (size_t i = 0; i < allocation->count; i++) {
        struct live_node *node = node_find(core, names[i]);
        if (!node)
            continue;
        struct share *share = &allocation->shares[i];
        *share = (struct share){ .node = node,
                                 .cpus = placement->cpus[i],
                                 .tasks = placement->tasks[i],
                                 .memory = placement->memory[i],
                                 .cores = bitmap_new(),
                                 .unsettled = job->completing };
        if (!share->unsettled) {
            hwloc_bitmap_list_sscanf(share->cores, placement->cores[i]);
            hwloc_bitmap_clr_range(share->cores, node->cores, -1); /* it may have shrunk */
            share_take_devices(
                share, devices_placed(core, core->rooms[node->rank].stock, placement, (uint32_t)i));
        }
        share_hold(core, allocation, share);
    }
    if (job->state == JOB_STATE_SUSPENDED)
        allocation_set_suspended(core, allocation, true);
}

void allocation_destroy(struct core *core, struct allocation **allocation)
{
    FOR_EACH_SHARE (share, *allocation)
        share_give_back(core, share);
    free(*allocation);
    *allocation = NULL;
}

struct share *allocation_first_share(struct allocation *allocation)
{
    if (allocation->shares[allocation->lead].node)
        return &allocation->shares[allocation->lead];
    FOR_EACH_SHARE (share, allocation)
        return share;
    return NULL;
}

struct share *share_find(const struct live_node *node, uint64_t job_serial)
{
    for (struct share *share = node ? node->shares : NULL; share; share = share->next)
        if (share->allocation->run->serial == job_serial)
            return share;
    return NULL;
}

void allocation_describe(struct core *core, const struct allocation *allocation, struct job *job)
{
    struct placer placer = placer_new(core, allocation->held);
    for (size_t i = 0; i < allocation->count; i++) {
        const struct share *share = &allocation->shares[i];
        if (i == allocation->lead)
            job->batch_node = share->node ? placer.count : 0;
        if (!share->node)
            continue;
        placer.devices[placer.count] = share->devices;
        placer_add(core, &placer, share->node, share->cpus, share->tasks, share->memory,
                   share->cores);
    }
    struct placement *placement = placer_finish(core, &placer);
    billing_describe(core, job, partition_find(core, job->partition), placement);
    job->placement = placement;
    job->node_count = placer.count;
    job->cpu_count = placer.total_cpus;
    job->jobs_per_core = allocation->jobs_per_core;
}

struct placer placer_new(struct core *core, size_t nodes)
{
    return (struct placer){ .names = SCRATCH_NEW(core, const char *, nodes),
                            .cores = SCRATCH_NEW(core, const char *, nodes),
                            .devices = SCRATCH_NEW(core, const struct stock *, nodes),
                            .cpus = SCRATCH_NEW(core, uint32_t, nodes),
                            .tasks = SCRATCH_NEW(core, uint32_t, nodes),
                            .memory = SCRATCH_NEW(core, uint64_t, nodes) };
}

void placer_add(struct core *core, struct placer *placer, const struct live_node *node,
                uint32_t cpus, uint32_t tasks, uint64_t memory, hwloc_const_bitmap_t cores)
{
    size_t i = placer->count++;
    placer->names[i] = node->declared->name;
    placer->cpus[i] = cpus;
    placer->tasks[i] = tasks;
    placer->memory[i] = memory;
    placer->cores[i] = cores ? bitmap_text(cores, &core->scratch) : "";
    placer->total_cpus += cpus;
}

struct placement *placer_finish(struct core *core, const struct placer *placer)
{
    SCOPED_BUFFER(folded);
    hostlist_fold(placer->names, placer->count, &folded);
    struct placement *placement = SCRATCH_NEW(core, struct placement, 1);
    *placement = (struct placement){ .nodes = arena_strdup(&core->scratch, buffer_text(&folded)),
                                     .cpus = placer->cpus,
                                     .cpus_count = placer->count,
                                     .tasks = placer->tasks,
                                     .tasks_count = placer->count,
                                     .memory = placer->memory,
                                     .memory_count = placer->count,
                                     .cores = placer->cores,
                                     .cores_count = placer->count };
    devices_describe(core, placer->devices, placement);
    return placement;
}

const char **placement_names(struct core *core, const struct placement *placement)
{
    struct hostlist list;
    struct error error;
    int expanded = hostlist_expand(placement->nodes, &core->scratch, &list, &error);
    assert(expanded == 0 && list.count == placement->cpus_count);
    return list.names;
}
