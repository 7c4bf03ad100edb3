#include "controller/core/schedule/refusal.h"
#include "controller/core/gres/jobs.h"

#include <inttypes.h>

struct supply {
    struct hardware largest; /* each amount by itself */
    uint64_t total_cpus;
    uint32_t nodes;
    bool is_capped;    /* MaxCPUsPerNode keeps part of some node from it */
    const char *which; /* the nodes, in words */
};

static struct supply supply_of(struct core *core, const struct shape *shape,
                               hwloc_const_bitmap_t nodes)
{
    struct supply supply = { 0 };
    uint32_t max_cpus = shape->partition->declared->max_cpus_per_node;
    FOR_EACH_BIT (rank, nodes) {
        const struct hardware *hardware = &core->ranked_nodes[rank]->declared->hardware;
        const struct room *room = &core->empty_rooms[rank];
        uint32_t threads = core->ranked_nodes[rank]->threads;
        uint32_t cpus = MIN(room->cores, max_cpus ? max_cpus / threads : UINT32_MAX) * threads;
        supply.is_capped |= cpus < room->cores * threads;
        supply.largest.cpus = MAX(supply.largest.cpus, cpus);
        supply.largest.memory = MAX(supply.largest.memory, room->memory);
        supply.largest.tmp_disk = MAX(supply.largest.tmp_disk, hardware->tmp_disk);
        supply.total_cpus += cpus;
        supply.nodes++;
    }
    bool is_all = hwloc_bitmap_isequal(nodes, shape->partition->nodes);
    supply.which =
        arena_printf(&core->scratch, "in partition %s%s", shape->partition->declared->name,
                     is_all ? "" : " (among the nodes that the job may use)");
    return supply;
}

static int check_node_size(const struct shape *shape, const struct supply *supply,
                           struct error *error)
{
    const struct demand *demand = &shape->demand;
    if (demand->tmp_disk > supply->largest.tmp_disk)
        return fail(error, ERROR_CODE_TMP_DISK,
                    "the job asks for %" PRIu64 "M on a node, and the most %s is %" PRIu64 "M",
                    demand->tmp_disk, supply->which, supply->largest.tmp_disk);
    if (shape->node_cpus > supply->largest.cpus)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "the job asks for %" PRIu64 " CPUs on a node, and the most %s is %u%s",
                    shape->node_cpus, supply->which, supply->largest.cpus,
                    supply->is_capped       ? " (MaxCPUsPerNode)"
                    : demand->has_more_cpus ? "; MaxMemPerCPU turns its memory into CPUs"
                                            : "");
    if (demand->whole_nodes && supply->is_capped && hwloc_bitmap_iszero(shape->eligible))
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "the job asks for whole nodes, and MaxCPUsPerNode %s is %u", supply->which,
                    shape->partition->declared->max_cpus_per_node);
    uint64_t memory = demand->memory_per_node == INFINITE64 ? 0 : demand->memory_per_node;
    uint64_t cpus = demand->whole_nodes ? supply->largest.cpus : shape->node_cpus;
    if (demand->memory_per_cpu && __builtin_mul_overflow(demand->memory_per_cpu, cpus, &memory))
        memory = UINT64_MAX;
    uint64_t most = MIN(supply->largest.memory, shape->max_memory);
    if (memory > most)
        return fail(error, ERROR_CODE_MEMORY,
                    "the job asks for %" PRIu64 "M on a node, and the most %s is %" PRIu64 "M%s",
                    memory, supply->which, most,
                    most == shape->max_memory ? " (MaxMemPerNode)" : "");
    return 0;
}

static int check_required(struct core *core, const struct shape *shape,
                          hwloc_const_bitmap_t allowed, struct error *error)
{
    SCOPED_BITMAP(unfit);
    hwloc_bitmap_andnot(unfit, shape->required, shape->eligible);
    int rank = hwloc_bitmap_first(unfit);
    if (rank < 0)
        return 0;
    const char *name = core->ranked_nodes[rank]->declared->name;
    if (!hwloc_bitmap_isset(shape->partition->nodes, rank))
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "Requested nodes not in this partition: node %s is not in partition %s; "
                    "choose its partition with -p",
                    name, shape->partition->declared->name);
    if (!hwloc_bitmap_isset(allowed, rank))
        return fail(error, ERROR_CODE_NODE_CONFIG, "node %s lacks the features of --constraint",
                    name);
    hwloc_bitmap_only(unfit, rank);
    struct supply supply = supply_of(core, shape, unfit);
    supply.which = arena_printf(&core->scratch, "on %s", name);
    if (shape_gres_check(core, shape, unfit, supply.which, error) < 0)
        return -1;
    return check_node_size(shape, &supply, error);
}

static uint64_t total_cpus_of(const struct demand *demand)
{
    return demand->overcommit ? 0 : (uint64_t)demand->tasks * demand->cpus_per_task;
}

static int check_totals(const struct shape *shape, const struct supply *supply, struct error *error)
{
    const struct demand *demand = &shape->demand;
    if (shape->nodes.least > supply->nodes)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "the job asks for %u nodes, and only %u %s are large enough",
                    shape->nodes.least, supply->nodes, supply->which);
    uint64_t cpus = total_cpus_of(demand);
    uint64_t most = MIN(supply->total_cpus, (uint64_t)shape->nodes.most * supply->largest.cpus);
    if (cpus > most)
        return fail(error, ERROR_CODE_CPU_COUNT,
                    "the job asks for %" PRIu64 " CPUs, and %u nodes %s have %" PRIu64 " at most",
                    cpus, MIN(shape->nodes.most, supply->nodes), supply->which, most);
    return 0;
}

static int check_sockets(struct core *core, const struct shape *shape, hwloc_const_bitmap_t allowed,
                         const char *which, struct error *error)
{
    const struct cpu_demand *cpus = &shape->demand.cpus;
    struct hardware most = { 0 };
    FOR_EACH_BIT (rank, allowed) {
        const struct live_node *node = core->ranked_nodes[rank];
        if (cpu_demand_suits(cpus, node))
            return 0;
        most.sockets = MAX(most.sockets, node->declared->hardware.sockets);
        most.cores_per_socket =
            MAX(most.cores_per_socket, node->declared->hardware.cores_per_socket);
        most.threads_per_core = MAX(most.threads_per_core, node->threads);
    }
    return fail(
        error, ERROR_CODE_NODE_CONFIG,
        "the job asks for %u:%u:%u sockets, cores and threads, and the most of each %s is %u:%u:%u",
        MAX(cpus->sockets, 1), MAX(cpus->cores_per_socket, 1), MAX(cpus->threads_per_core, 1),
        which, most.sockets, most.cores_per_socket, most.threads_per_core);
}

void refusal_explain(struct core *core, const struct shape *shape, hwloc_const_bitmap_t allowed,
                     struct error *error)
{
    const char *partition = shape->partition->declared->name;
    uint32_t total = bitmap_count(shape->partition->nodes);
    if (shape->nodes.least > total) {
        error_set(error, ERROR_CODE_NODE_COUNT,
                  "the job asks for %u nodes, and partition %s has %u", shape->nodes.least,
                  partition, total);
        return;
    }
    if (check_required(core, shape, allowed, error) < 0)
        return;
    if (hwloc_bitmap_iszero(allowed)) {
        error_set(error, ERROR_CODE_NODE_CONFIG,
                  "--constraint, --nodelist and --exclude leave no node of partition %s",
                  partition);
        return;
    }
    struct supply all = supply_of(core, shape, allowed);
    struct supply large = supply_of(core, shape, shape->eligible);
    large.which = all.which;
    if (check_sockets(core, shape, allowed, all.which, error) < 0 ||
        check_node_size(shape, &all, error) < 0 ||
        shape_gres_check(core, shape, allowed, all.which, error) < 0 ||
        check_totals(shape, &large, error) < 0)
        return;
    error_set(
        error, ERROR_CODE_NODE_CONFIG,
        "no set of nodes %s holds these tasks with their CPUs, memory, GPUs and constraints; the "
        "largest have %u CPUs and %" PRIu64 "M, and MaxTasksPerNode is %u",
        all.which, all.largest.cpus, all.largest.memory, core->settings->max_tasks_per_node);
}

bool refusal_is_for_size(struct core *core, const struct shape *shape)
{
    struct supply all = supply_of(core, shape, shape->partition->nodes);
    return shape->nodes.least > all.nodes || shape->node_cpus > all.largest.cpus ||
           total_cpus_of(&shape->demand) > all.total_cpus;
}

bool refusal_is_for_raised_cpus(struct core *core, const struct shape *shape)
{
    const struct demand *demand = &shape->demand;
    struct supply all = supply_of(core, shape, shape->partition->nodes);
    return shape->node_cpus > all.largest.cpus && demand->memory_per_node <= all.largest.memory &&
           demand->memory_per_cpu <= all.largest.memory / shape->node_cpus;
}
