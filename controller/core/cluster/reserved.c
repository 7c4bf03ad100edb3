#include "controller/core/cluster/reserved.h"

#include "schemas/values/ranges.h"

/* A count takes the last core of each socket in turn, from the last socket. */
void reserved_leave_cores(const struct live_node *node, hwloc_bitmap_t out)
{
    const struct node_declaration *declared = node->declared;
    hwloc_bitmap_zero(out);
    hwloc_bitmap_set_range(out, 0, (int)node->cores - 1);
    uint32_t sockets = MAX(MIN(declared->hardware.sockets, node->cores), 1);
    uint32_t size = node->cores / sockets;
    for (uint32_t i = 0; i < MIN(declared->reserved_cores, sockets * size); i++)
        hwloc_bitmap_clr(out, (sockets - i % sockets) * size - 1 - i / sockets);

    SCOPED_RANGES(cpus);
    struct error ignored; /* the settings have checked it */
    ranges_parse(declared->reserved_cpus, MAX_NODE_CPUS, &cpus, &ignored);
    while (cpus.count)
        hwloc_bitmap_clr(out, ranges_take_first(&cpus) / node->threads);
}

uint64_t reserved_leave_memory(const struct live_node *node)
{
    uint64_t memory = node->declared->hardware.memory;
    return memory - MIN(node->declared->reserved_memory, memory);
}

void reserved_describe(struct core *core, const struct live_node *live, struct node *node)
{
    node->reserved_memory = live->declared->reserved_memory;
    node->reserved_cores = live->cores - core->empty_rooms[live->rank].cores;
    if (!node->reserved_cores)
        return;
    SCOPED_BITMAP(cpus);
    for (uint32_t cpu = 0; cpu < live->cores * live->threads; cpu++)
        bitmap_put(cpus, cpu, !hwloc_bitmap_isset(live->usable_cores, cpu / live->threads));
    node->reserved_cpus = bitmap_text(cpus, &core->scratch);
}
