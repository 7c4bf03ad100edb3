/* The devices of each node: those that are declared, completed by those that it has found. */
#pragma once

#include "controller/core/gres/stock.h"
#include "controller/core/state.h"

struct inventory {
    const struct device *devices;
    size_t count;
    struct stock *stock, *empty_stock; /* those of the node's room and empty room */
    hwloc_bitmap_t *near;              /* by device */
    struct node_memory *found;         /* owns what the devices took from there */
    struct device *completed;
};

/* From its declaration and memory, once the node has its rooms and while it has no jobs. */
void inventory_build(struct core *core, struct live_node *node);
void inventory_release(struct live_node *node);

/* Sets gres, gres_used and the tres. */
void inventory_describe(struct core *core, const struct live_node *live, struct node *node);
const char *partition_tres(struct core *core, const struct live_partition *partition);
