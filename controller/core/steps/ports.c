#include "controller/core/steps/ports.h"

static void add_taken(const struct live_node *node, hwloc_bitmap_t taken)
{
    for (const struct share *share = node->shares; share; share = share->next)
        for (const struct part *part = share->parts; part; part = part->next) {
            const struct step *step = part->step->record;
            if (step->port_count)
                hwloc_bitmap_set_range(taken, step->first_port,
                                       (int)(step->first_port + step->port_count - 1));
        }
}

int ports_choose(const struct core *core, uint32_t asked, struct layout *layout,
                 struct error *error)
{
    uint32_t first = core->settings->first_port, last = core->settings->last_port;
    if (!asked)
        return 0;
    if (!first)
        return fail(error, ERROR_CODE_INVALID,
                    "--resv-ports needs a range in slurm.conf, as in MpiParams=ports=12000-12999");
    SCOPED_BITMAP(taken);
    uint32_t count = asked == INFINITE32 ? 0 : asked;
    for (uint32_t i = 0; i < layout->site_count; i++) {
        add_taken(layout->sites[i].share->node, taken);
        if (asked == INFINITE32)
            count = MAX(count, layout->sites[i].tasks + 1);
    }
    if (count > last - first + 1)
        return fail(error, ERROR_CODE_INVALID, "it needs %u ports, and MpiParams has %u", count,
                    last - first + 1);
    for (uint32_t port = first, free_run = 0; port <= last; port++) {
        free_run = hwloc_bitmap_isset(taken, port) ? 0 : free_run + 1;
        if (free_run < count)
            continue;
        layout->first_port = port + 1 - count;
        layout->port_count = count;
        return 0;
    }
    return fail(error, ERROR_CODE_BUSY, "Requested ports are in use");
}
