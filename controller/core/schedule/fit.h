/* Finds nodes for a shape: the lightest that have room. It changes nothing. */
#pragma once

#include "controller/core/schedule/shapes.h"

/* Where to look. The rooms may be the real ones, the empty ones, or those of some future. */
struct pool {
    const struct room *rooms; /* by rank */
    hwloc_const_bitmap_t nodes;
    uint32_t uid; /* the job's owner */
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
};

/* How many of the shape's tasks the node could take. */
uint32_t fit_capacity(const struct core *core, const struct shape *shape, const struct pool *pool,
                      const struct live_node *node);

/* `out` may be NULL. Its picks are in the scratch arena. */
bool fit_find(struct core *core, const struct shape *shape, const struct pool *pool,
              struct fit *out);
