/* The cores and memory that runs hold on nodes. */
#pragma once

#include "controller/core/schedule/fit.h"

/* These set the run's allocation. */
void allocation_create(struct core *core, struct run *run, const struct shape *shape,
                       const struct fit *fit);
/* A node that the settings have lost leaves a share without a node. */
void allocation_restore(struct core *core, struct run *run, const struct job *job);
void allocation_destroy(struct core *core, struct allocation **allocation);

/* Its cores, and nothing else, are free while it is suspended. It has them again afterwards, even
 * if it must then share them. */
void allocation_set_suspended(struct core *core, struct allocation *allocation, bool suspended);

void node_count_free_cores(struct core *core, struct live_node *node);

/* Sets the job's placement and counts from the shares that are held. */
void allocation_describe(struct core *core, const struct allocation *allocation, struct job *job);
struct share *
allocation_first_share(struct allocation *allocation); /* the lead, or any held; or NULL */

#define FOR_EACH_SHARE(name, allocation)                                \
    for (struct share *name = (allocation)->shares;                     \
         (name) < (allocation)->shares + (allocation)->count; (name)++) \
        if ((name)->node)

struct share *share_find(const struct live_node *node, uint64_t job_serial); /* node may be NULL */
void share_give_back(struct core *core, struct share *share);

/* The lists of a placement, to be filled node by node. */
struct placer {
    const char **names, **cores;
    uint32_t *cpus, *tasks;
    uint64_t *memory;
    const struct stock **devices; /* set by the caller, for the nodes that have some */
    uint32_t count, total_cpus;
};

struct placer placer_new(struct core *core, size_t nodes);
void placer_add(struct core *core, struct placer *placer, const struct live_node *node,
                uint32_t cpus, uint32_t tasks, uint64_t memory, hwloc_const_bitmap_t cores);
struct placement *placer_finish(struct core *core, const struct placer *placer);

/* The names of a stored placement, in the scratch arena. */
const char **placement_names(struct core *core, const struct placement *placement);
