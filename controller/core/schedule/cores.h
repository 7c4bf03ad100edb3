/* How many of a node's cores a job's tasks need, and which they get. */
#pragma once

#include "controller/core/state.h"

struct demand;

/* The part of a demand that is about sockets, threads and switches. It has no padding. */
struct cpu_demand {
    uint32_t sockets, cores_per_socket, threads_per_core; /* that a node must have */
    uint32_t tasks_per_core, tasks_per_socket;            /* at most; zero is any number */
    uint32_t jobs_per_core;                               /* zero if its cores are its own */
    uint32_t switches, switch_wait;
    uint32_t idle_cores, idle_threads; /* --core-spec and --thread-spec */
    bool across_sockets, spread, use_min_nodes, least_loaded;
    bool keeps_to_partition; /* it shares cores only with jobs of its own */
    bool unused[3];
};

struct cpu_demand cpu_demand_of(const struct settings *settings, const struct partition *partition,
                                const struct job_spec *spec);
bool cpu_demand_suits(const struct cpu_demand *demand, const struct live_node *node);

/* The threads of each core that tasks use, if at most `limit` may be. Zero is no limit. */
static inline uint32_t threads_used(const struct live_node *node, uint32_t limit)
{
    return limit ? MIN(limit, node->threads) : node->threads;
}

/* A job that leaves cores idle keeps even its owner's other jobs from them. */
static inline bool spec_leaves_cores(const struct job_spec *spec)
{
    return spec->core_spec || spec->thread_spec;
}

/* Whether the job's nodes are closed to all users but the one that spec_keeper names. The partition
 * may be NULL. */
static inline bool spec_keeps_nodes(const struct job_spec *spec,
                                    const struct live_partition *partition)
{
    return spec->sharing == SHARING_USER || spec_leaves_cores(spec) ||
           (partition && partition->declared->exclusive_user);
}

static inline uint32_t spec_keeper(const struct job_spec *spec, uint32_t uid)
{
    return spec_leaves_cores(spec) ? INFINITE32 : uid;
}

/* The cores that the demand gets if it takes the node whole. */
uint32_t cores_of_whole(const struct demand *demand, const struct live_node *node);
/* What the demand could have of a node with that room: the idle cores, and those it may share. */
uint32_t cores_open_to(const struct demand *demand, const struct live_node *node,
                       const struct room *room);
/* How many tasks that many cores hold. With `as_it_is`, it counts which of them are open now. */
uint64_t cores_capacity(const struct demand *demand, const struct live_node *node, uint64_t cores,
                        bool as_it_is);
uint64_t cores_needed(const struct demand *demand, const struct live_node *node, uint64_t tasks);

/* Adds open cores to `out` until it has `count`, the least loaded first. It changes no node. */
void cores_choose(const struct demand *demand, const struct live_node *node, uint32_t count,
                  hwloc_bitmap_t out);
