/* What a monitor keeps of each job and node. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/messages.h"

/* One row of the queue. No text is NULL. */
struct seen_job {
    uint32_t id, array_job_id;
    uint32_t tasks;       /* more than one for the waiting tasks of an array */
    bool is_bundle;       /* it stands for those */
    enum job_state state; /* as squeue shows it */
    enum job_reason reason;
    uint32_t priority, time_limit;
    uint32_t node_count, cpus, gpus; /* of each task */
    int64_t submit_time, eligible_time;
    int64_t start_time, end_time; /* planned while it waits, and zero without a plan */
    int64_t paused_seconds, paused_at;
    const char *label; /* 17, 17_3 or 17_[4-9] */
    const char *name, *user, *account, *partition, *qos;
    const char *nodes; /* where it runs, or is planned to */
    char texts[];
};

enum job_phase { PHASE_RUNNING, PHASE_PENDING, PHASE_ENDED, PHASE_COUNT };

/* Asks for the fields that seen_job_new reads, and no more. */
struct job_query seen_job_query(struct arena *arena);
struct seen_job *seen_job_new(const struct job *job); /* for free() */

enum job_phase seen_job_phase(const struct seen_job *job);
/* How long it has run, or while it is pending, waited. */
int64_t seen_job_seconds(const struct seen_job *job, int64_t now);
/* What to ask the controller about: the label, or for a bundle its array. */
const char *seen_job_reference(const struct seen_job *job, struct arena *arena);

/* The states of sinfo, reduced to what can be told apart at a glance. */
enum node_look {
    LOOK_ALLOCATED,
    LOOK_MIXED,
    LOOK_IDLE,
    LOOK_RESERVED,
    LOOK_DRAINING,
    LOOK_DRAINED,
    LOOK_DOWN, /* or not responding */
    LOOK_COUNT,
};

extern const char *const node_look_names[LOOK_COUNT];

/* Of one resource. What is not used on a node that takes no jobs is unavailable. */
struct load {
    uint64_t total, used, unavailable;
};

struct gpu_load {
    const char *type; /* empty if they have none */
    struct load load;
};

struct seen_node {
    const struct node *record;
    enum node_look look;
    struct load cpus, memory, gpus;
    struct gpu_load *gpu_types;
    size_t gpu_type_count;
};

/* Borrows the record, and keeps the rest in the arena. */
struct seen_node seen_node_of(const struct node *record, struct arena *arena);

void load_add(struct load *sum, struct load more);
