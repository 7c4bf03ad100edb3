#include "controller/core/cluster/vacancies.h"

enum { MOST_LEVELS = 256 };

void vacancies_update(struct core *core, struct live_node *node)
{
    uint32_t cores = core->rooms[node->rank].cores = bitmap_count(node->free_cores);
    uint32_t level = (uint32_t)MIN((uint64_t)cores * node->threads, MOST_LEVELS);
    while (core->vacancy_levels < level)
        APPEND(core->vacancies, core->vacancy_levels, bitmap_new());
    while (node->vacancy < level)
        hwloc_bitmap_set(core->vacancies[node->vacancy++], node->rank);
    while (node->vacancy > level)
        hwloc_bitmap_clr(core->vacancies[--node->vacancy], node->rank);
}

void vacancies_narrow(const struct core *core, uint64_t cpus, hwloc_bitmap_t nodes)
{
    size_t level = MIN(cpus, core->vacancy_levels);
    if (level)
        hwloc_bitmap_and(nodes, nodes, core->vacancies[level - 1]);
}

void vacancies_release(struct core *core)
{
    for (size_t i = 0; i < core->vacancy_levels; i++)
        bitmap_destroy(&core->vacancies[i]);
    free((void *)core->vacancies);
}
