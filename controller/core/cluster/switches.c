#include "controller/core/cluster/switches.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/output.h"

/* Top switches that reach the same nodes, as the spines of a fat tree do, are one network. */
static void add_network(struct switches *switches, hwloc_const_bitmap_t nodes)
{
    for (size_t i = 0; i < switches->network_count; i++)
        if (hwloc_bitmap_isincluded(nodes, switches->networks[i]))
            return;
    hwloc_bitmap_t copy = bitmap_new();
    hwloc_bitmap_copy(copy, nodes);
    APPEND(switches->networks, switches->network_count, copy);
}

void switches_init(struct core *core)
{
    const struct placing_settings *placing = &core->settings->placing;
    if (!placing->switch_count)
        return;
    struct switches *switches = core->switches = xcalloc(1, sizeof *switches);
    switches->count = placing->switch_count;
    switches->all = xcalloc(switches->count, sizeof *switches->all);
    SCOPED_BITMAP(unconnected);
    hwloc_bitmap_set_range(unconnected, 0, (int)core->node_count - 1);
    uint32_t levels = 0;
    for (size_t i = 0; i < switches->count; i++) {
        const struct network_switch *declared = &placing->switches[i];
        switches->all[i] = (struct live_switch){ bitmap_new(), declared->level };
        struct error error;
        if (nodes_parse(core, declared->nodes, switches->all[i].nodes, &error) < 0)
            note(core, "switch %s: %s", declared->name, error.message);
        hwloc_bitmap_andnot(unconnected, unconnected, switches->all[i].nodes);
        levels = MAX(levels, declared->level + 1);
    }
    while (levels--)
        for (size_t i = 0; i < switches->count; i++)
            if (switches->all[i].level == levels)
                add_network(switches, switches->all[i].nodes);
    add_network(switches, unconnected);
}

void switches_release(struct core *core)
{
    struct switches *switches = core->switches;
    if (!switches)
        return;
    timer_cancel(&core->calendar, &switches->patience);
    for (size_t i = 0; i < switches->count; i++)
        bitmap_destroy(&switches->all[i].nodes);
    for (size_t i = 0; i < switches->network_count; i++)
        bitmap_destroy(&switches->networks[i]);
    free(switches->all);
    free((void *)switches->networks);
    free(switches);
    core->switches = NULL;
}

uint32_t switches_count_leaves(const struct switches *switches, hwloc_bitmap_t nodes)
{
    uint32_t leaves = 0;
    for (const struct live_switch *each = switches->all; each < switches->all + switches->count;
         each++)
        if (each->level == 0 && hwloc_bitmap_intersects(each->nodes, nodes)) {
            hwloc_bitmap_andnot(nodes, nodes, each->nodes);
            leaves++;
        }
    return leaves;
}
