/* What nodes find that they have: it completes what the settings leave out, and is held against
 * what they declare. */
#pragma once

#include "controller/core/state.h"

/* Whether the node must look at its hardware before it is registered. */
bool hardware_is_wanted(const struct core *core, const struct live_node *node,
                        const struct node_register *report);

/* Once the node has registered with that report. */
void hardware_take_report(struct core *core, struct live_node *node,
                          const struct node_register *report);
/* From node->memory, before any job is restored. */
void hardware_restore(struct core *core, struct live_node *node);
/* For a standby: takes a node's row, unless its hardware has changed, on which shapes depend. */
bool hardware_follow(struct core *core, uint64_t key, const struct node_memory *memory);

/* At each heartbeat: has the node register again if its report can now be taken further. */
void hardware_review(struct live_node *node);

/* Corrects a partition's totals, which the settings made from what they declare. */
void hardware_add_up(const struct core *core, const struct live_partition *live,
                     struct partition *partition);
