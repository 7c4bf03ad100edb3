/* The nodes by how many CPUs they have free. A busy cluster has thousands with a few left, and a
 * search for a larger job need look at none of those. */
#pragma once

#include "controller/core/state.h"

/* The only way to change the cores of a node's real room: to those of its free_cores. */
void vacancies_update(struct core *core, struct live_node *node);
/* Leaves in `nodes` all that have so many CPUs free, and of the others few or none. */
void vacancies_narrow(const struct core *core, uint64_t cpus, hwloc_bitmap_t nodes);
void vacancies_release(struct core *core);
