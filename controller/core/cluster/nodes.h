/* The nodes and partitions of the settings, and which nodes can take work. */
#pragma once

#include "controller/core/state.h"

void nodes_init(struct core *core); /* and the partitions */
void nodes_release(struct core *core);

/* These return NULL if there is none. */
struct live_node *node_find(struct core *core, const char *name);
struct live_partition *partition_find(struct core *core, const char *name);
struct live_partition *partition_default(struct core *core);

/* Adds the nodes of a folded list. Fails on one that does not exist. */
int nodes_parse(struct core *core, const char *folded, hwloc_bitmap_t out, struct error *error);
/* Likewise, and passes over those that the settings have lost. */
void nodes_parse_known(struct core *core, const char *folded, hwloc_bitmap_t out);
const char *nodes_fold(struct core *core, hwloc_const_bitmap_t ranks); /* in the scratch arena */

bool node_is_down(const struct live_node *node);
bool node_is_drained(const struct live_node *node);

/* Makes the cores and the room of a node without jobs follow from its declaration. */
void node_resize(struct core *core, struct live_node *node);

/* Brings the bitmaps up to date after a change to the node or to its room. */
void node_refresh(struct core *core, struct live_node *node);

void node_remember(struct live_node *node, uint64_t key, const struct node_memory *memory);
void node_restore(struct core *core, uint64_t key, const struct node_memory *memory);
void node_store(struct core *core, struct live_node *node, const struct node_memory *memory);
