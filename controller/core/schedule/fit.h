/* Finds nodes for a shape: the lightest that have room. It changes nothing. */
#pragma once

#include "controller/core/schedule/shapes.h"

/* Where to look. The rooms may be the real ones, the empty ones, or those of some future. */
struct pool {
    const struct room *rooms; /* by rank */
    hwloc_const_bitmap_t nodes;
    uint32_t uid; /* the job's owner */
    /* If set, it fills in a node's room when that is needed. */
    void (*prepare)(const void *context, const struct live_node *node);
    const void *context;
    bool is_now; /* the rooms are parts of the real ones */
};

struct pick {
    struct live_node *node;
    uint32_t tasks, cores;
    uint64_t memory;
    const struct stock *devices; /* or NULL */
};

/* In the order of the settings. */
struct fit {
    struct pick *picks;
    uint32_t count;
    uint32_t minutes; /* if set, the job may have them no longer */
};

/* The memory that the shape takes there apart from what goes by CPU or GPU. */
uint64_t fit_node_memory(const struct core *core, const struct shape *shape,
                         const struct live_node *node);

/* How many of the shape's tasks the node could take. */
uint32_t fit_capacity(const struct core *core, const struct shape *shape, const struct pool *pool,
                      const struct live_node *node);

/* Whether any nodes that it fits on are as good as any others. */
bool fit_is_indifferent(const struct core *core, const struct shape *shape);

/* `out` may be NULL. Its picks are in the scratch arena. */
bool fit_find(struct core *core, const struct shape *shape, const struct pool *pool,
              struct fit *out);
