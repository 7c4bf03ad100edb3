/* The cores and memory that a node keeps for its system: CoreSpecCount, CpuSpecList and
 * MemSpecLimit. */
#pragma once

#include "controller/core/state.h"

/* Sets `out` to the node's cores that jobs may have. */
void reserved_leave_cores(const struct live_node *node, hwloc_bitmap_t out);
uint64_t reserved_leave_memory(const struct live_node *node);

void reserved_describe(struct core *core, const struct live_node *live, struct node *node);
