/* A shape is what jobs ask of one partition, apart from time. Jobs of one shape fit or fail alike,
 * so all that can be worked out from it is worked out once. */
#pragma once

#include "controller/core/cluster/features.h"
#include "controller/core/schedule/cores.h"
#include "controller/core/schedule/shortlist.h"

/* The numbers of a job_spec, with defaults and limits applied. It has no padding: it is hashed. */
struct demand {
    uint64_t memory_per_node, memory_per_cpu; /* at most one is set */
    uint64_t tmp_disk;
    struct cpu_demand cpus;
    uint32_t partition;
    uint32_t min_nodes, max_nodes; /* zero if not asked for */
    uint32_t tasks, tasks_per_node;
    uint32_t cpus_per_task, min_cpus; /* at least 1 */
    uint32_t keeper_uid;              /* with keeps_nodes */
    bool whole_nodes, keeps_nodes, contiguous, overcommit, arbitrary;
    uint8_t waivers;    /* the limits of the partition that its QOS lifts */
    bool has_more_cpus; /* than it asked for, because of MaxMemPerCPU */
    bool unused[1];
};

/* What a pass of backfill has learned: a job at least as long would fare no better. */
struct shape_review {
    uint64_t pass;
    uint32_t failed_minutes; /* it could not start now */
    uint32_t sought_minutes; /* nor before sought_start */
    int64_t sought_start;
};

/* The last answer of bounds_reason. */
struct shape_bounds {
    int64_t time;
    uint64_t version;
    uint32_t minutes;
    enum job_reason reason;
};

struct shape {
    uint64_t serial; /* never used again by this core */
    struct demand demand;
    struct live_partition *partition;
    struct live_reservation *reservation; /* or NULL; its jobs get new shapes when it changes */
    uint32_t notice_seconds;              /* with --signal=R:, 1 or more */
    struct node_counts nodes;
    uint64_t node_cpus;      /* that each node must have */
    uint64_t max_memory;     /* on one node */
    struct shape_gres *gres; /* NULL if it asks for no generic resources */
    struct constraint constraint;
    struct licenses *licenses; /* NULL if it asks for none */
    struct shape_amounts *amounts;
    hwloc_bitmap_t eligible, required;
    uint32_t *listed_tasks; /* arbitrary: for each required node, in order of rank */

    /* With every node idle. */
    enum job_reason obstacle;
    struct error *refusal; /* if there is an obstacle */
    uint32_t fewest_nodes;
    bool needs_only_required;

    /* The queue's. */
    struct heap lanes;
    uint32_t lane_count;   /* with those that are parked */
    struct heap_item item; /* in the partition's heap, unless it is on a list */
    struct shape **list, *prev, *next;
    bool lacks_room; /* when it was last tried, with nobody ahead of it on its nodes */
    bool fits_alive;
    uint64_t fits_alive_version;
    struct shape_review review;
    struct shape_bounds bounds;

    struct bytes key;
    UT_hash_handle hh;
};

/* Lasts until shapes_trim, and beyond while it has tickets. NULL if the spec is wrong in itself. */
struct shape *shape_get_in(struct core *core, const struct job *job,
                           struct live_partition *partition, struct live_reservation *reservation,
                           struct error *error);
/* Likewise, in the first of the reservations that the job names in which it could run. */
struct shape *shape_get(struct core *core, const struct job *job, struct live_partition *partition,
                        struct error *error);

/* To the unused, stalled or tried shapes; or with NULL, off any list. */
void shape_move(struct core *core, struct shape *shape, struct shape **list);

/* Whether it would fit if the nodes that are alive were idle. */
bool shape_fits_alive(struct core *core, struct shape *shape);

/* The nodes that it may be waiting for. */
static inline hwloc_const_bitmap_t shape_wanted_nodes(const struct shape *shape)
{
    return shape->needs_only_required ? shape->required : shape->eligible;
}

static inline bool shape_yields_to(const struct shape *shape, const struct reservation *reservation)
{
    return shape->notice_seconds &&
           shape->notice_seconds <= (uint64_t)reservation->max_start_delay * 60;
}

/* Sets the job's counts, memory and time limit to what it asks for in this shape. */
void shape_describe(const struct shape *shape, struct job *job);

void shapes_trim(struct core *core);
void shapes_release(struct core *core);
