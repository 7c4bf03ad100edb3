#include "controller/core/schedule/cores.h"

#include "controller/core/schedule/shapes.h"

static const uint32_t closed = UINT32_MAX; /* as a core's load */

static uint32_t jobs_per_core(const struct partition *partition, const struct job_spec *spec)
{
    bool shares =
        partition->oversubscribe == OVERSUBSCRIBE_FORCE ||
        (partition->oversubscribe == OVERSUBSCRIBE_YES && spec->sharing == SHARING_OVERSUBSCRIBE);
    return shares && partition->jobs_per_core > 1 && !spec_leaves_cores(spec)
               ? partition->jobs_per_core
               : 0;
}

struct cpu_demand cpu_demand_of(const struct settings *settings, const struct partition *partition,
                                const struct job_spec *spec)
{
    const struct placing_settings *placing = &settings->placing;
    uint32_t per_core = spec->tasks_per_core ? spec->tasks_per_core : placing->one_task_per_core;
    uint32_t switches = placing->switch_count && !spec->spread ? spec->switches : 0;
    return (struct cpu_demand){
        .sockets = spec->sockets_per_node,
        .cores_per_socket = spec->cores_per_socket,
        .threads_per_core = spec->threads_per_core,
        .tasks_per_core = per_core == INFINITE32 || spec->overcommit ? 0 : per_core,
        .tasks_per_socket = spec->overcommit ? 0 : spec->tasks_per_socket,
        .jobs_per_core = jobs_per_core(partition, spec),
        .switches = switches,
        .switch_wait = switches ? MIN(spec->switch_wait, placing->max_switch_wait) : 0,
        .idle_cores = spec->core_spec,
        .idle_threads = spec->thread_spec,
        .across_sockets = spec->socket_order >= CPU_ORDER_CYCLIC || spec_leaves_cores(spec),
        .spread = spec->spread,
        .use_min_nodes = spec->use_min_nodes,
        .least_loaded = placing->least_loaded || partition->least_loaded,
        .keeps_to_partition = settings->preempt.type || settings->preempt.rule.gang ||
                              preempt_rule_of(settings, partition).gang,
    };
}

static uint32_t sockets_of(const struct live_node *node)
{
    return MAX(MIN(node->declared->hardware.sockets, node->cores), 1);
}

static uint32_t socket_size(const struct live_node *node)
{
    return node->cores / sockets_of(node);
}

bool cpu_demand_suits(const struct cpu_demand *demand, const struct live_node *node)
{
    const struct hardware *hardware = &node->declared->hardware;
    return demand->sockets <= hardware->sockets &&
           demand->cores_per_socket <= hardware->cores_per_socket &&
           demand->threads_per_core <= node->threads;
}

static uint32_t *idle_loads(const struct live_node *node)
{
    uint32_t *loads = xcalloc(node->cores, sizeof *loads);
    for (int core = hwloc_bitmap_first_unset(node->usable_cores); core < (int)node->cores;
         core = hwloc_bitmap_next_unset(node->usable_cores, core))
        loads[core] = closed;
    return loads;
}

/* The jobs on each core, for free(). A core is closed once it has as many as the newcomer allows,
 * or as any of those on it does. */
static uint32_t *loads_for(const struct demand *demand, const struct live_node *node)
{
    uint32_t *loads = idle_loads(node);
    for (const struct share *share = node->shares; share; share = share->next)
        FOR_EACH_BIT (core, share->cores)
            loads[core] += loads[core] != closed && allocation_holds_cores(share->allocation);
    for (const struct share *share = node->shares; share; share = share->next) {
        uint32_t limit = MIN(share->allocation->jobs_per_core, demand->cpus.jobs_per_core);
        if (demand->cpus.keeps_to_partition && share->allocation->partition != demand->partition)
            limit = 0;
        FOR_EACH_BIT (core, share->cores)
            if (loads[core] && loads[core] >= limit)
                loads[core] = closed;
    }
    /* Idle cores are taken before those that a suspended job will want back. */
    for (const struct share *share = node->shares; share; share = share->next)
        if (!allocation_holds_cores(share->allocation))
            FOR_EACH_BIT (core, share->cores)
                loads[core] += loads[core] != closed;
    return loads;
}

static uint32_t count_open(const uint32_t *loads, uint32_t first, uint32_t count)
{
    uint32_t open = 0;
    for (uint32_t core = first; core < first + count; core++)
        open += loads[core] != closed;
    return open;
}

/* What the node itself keeps counts towards the idle ones. */
uint32_t cores_of_whole(const struct demand *demand, const struct live_node *node)
{
    uint64_t idle =
        MAX(demand->cpus.idle_cores, divide_up(demand->cpus.idle_threads, node->threads));
    return MIN(bitmap_count(node->usable_cores), node->cores - (uint32_t)MIN(idle, node->cores));
}

uint32_t cores_open_to(const struct demand *demand, const struct live_node *node,
                       const struct room *room)
{
    if (!demand->cpus.jobs_per_core || !node->sharers || !room->jobs || room->is_unshared)
        return room->cores;
    FREED uint32_t *loads = loads_for(demand, node);
    return MAX(room->cores, count_open(loads, 0, node->cores));
}

/* This and the next are each other's inverse, and know nothing of sockets. */
static uint64_t tasks_on(const struct demand *demand, const struct live_node *node, uint64_t cores)
{
    uint32_t threads = threads_used(node, demand->cpus.threads_per_core);
    uint32_t per_core = demand->cpus.tasks_per_core;
    if (per_core == 1)
        return cores / divide_up(demand->cpus_per_task, threads);
    uint64_t tasks = cores * threads / demand->cpus_per_task;
    return per_core ? MIN(tasks, cores * per_core) : tasks;
}

static uint64_t cores_for(const struct demand *demand, const struct live_node *node, uint64_t tasks)
{
    uint32_t threads = threads_used(node, demand->cpus.threads_per_core);
    uint32_t per_core = demand->cpus.tasks_per_core;
    uint64_t cores = divide_up(tasks * demand->cpus_per_task, threads);
    if (per_core == 1)
        cores = tasks * divide_up(demand->cpus_per_task, threads);
    else if (per_core)
        cores = MAX(cores, divide_up(tasks, per_core));
    return divide_up(cores, node->grain) * node->grain;
}

static uint64_t socket_tasks(const struct demand *demand, const struct live_node *node)
{
    return MIN(demand->cpus.tasks_per_socket, tasks_on(demand, node, socket_size(node)));
}

uint64_t cores_needed(const struct demand *demand, const struct live_node *node, uint64_t tasks)
{
    uint64_t per_socket = demand->cpus.tasks_per_socket ? socket_tasks(demand, node) : 0;
    if (!per_socket)
        return cores_for(demand, node, tasks);
    return tasks / per_socket * cores_for(demand, node, per_socket) +
           cores_for(demand, node, tasks % per_socket);
}

uint64_t cores_capacity(const struct demand *demand, const struct live_node *node, uint64_t cores,
                        bool as_it_is)
{
    if (!demand->cpus.tasks_per_socket)
        return tasks_on(demand, node, cores);
    FREED uint32_t *loads = as_it_is ? loads_for(demand, node) : idle_loads(node);
    uint32_t size = socket_size(node);
    uint64_t tasks = 0;
    for (uint32_t socket = 0; socket < sockets_of(node); socket++) {
        uint32_t open = count_open(loads, socket * size, size);
        tasks += MIN(demand->cpus.tasks_per_socket, tasks_on(demand, node, open));
    }
    while (tasks && cores_needed(demand, node, tasks) > cores)
        tasks--;
    return tasks;
}

struct choosing {
    uint32_t *loads;
    uint32_t left;
    hwloc_bitmap_t chosen;
};

/* Takes up to `count` of the `size` cores from `first`. Returns whether there were any. */
static bool take(struct choosing *self, uint32_t first, uint32_t size, uint64_t count)
{
    uint32_t before = self->left;
    for (uint32_t load = 0, next; load != closed; load = next) {
        next = closed;
        for (uint32_t core = first; core < first + size && count && self->left; core++) {
            if (self->loads[core] == load) {
                hwloc_bitmap_set(self->chosen, core);
                self->loads[core] = closed;
                self->left--;
                count--;
            }
            next = MIN(next, self->loads[core]);
        }
    }
    return self->left < before;
}

void cores_choose(const struct demand *demand, const struct live_node *node, uint32_t count,
                  hwloc_bitmap_t out)
{
    FREED uint32_t *loads = loads_for(demand, node);
    FOR_EACH_BIT (core, out)
        loads[core] = closed;
    struct choosing choosing = { loads, count - MIN(count, bitmap_count(out)), out };
    uint32_t size = socket_size(node);
    for (uint32_t socket = 0; demand->cpus.tasks_per_socket && socket < sockets_of(node);
         socket++) {
        uint64_t tasks = tasks_on(demand, node, count_open(loads, socket * size, size));
        take(&choosing, socket * size, size,
             cores_for(demand, node, MIN(tasks, demand->cpus.tasks_per_socket)));
    }
    for (bool goes_on = demand->cpus.across_sockets; goes_on;) {
        goes_on = false;
        for (uint32_t socket = 0; socket < sockets_of(node); socket++)
            goes_on |= take(&choosing, socket * size, size, cores_for(demand, node, 1));
    }
    take(&choosing, 0, node->cores, choosing.left);
}
