/* A picture's jobs and nodes, added up. The texts are the picture's. */
#pragma once

#include "cli/monitor/seen.h"
#include "schemas/values/job_name.h"

/* Of the whole cluster, a partition, a user or a reason. Each task of an array counts as a job. */
struct sum {
    const char *name;
    uint64_t nodes[LOOK_COUNT];
    struct load cpus, memory, gpus;
    uint64_t jobs[JOB_STATE_COUNT];
    struct demand {
        uint64_t jobs, cpus, gpus;
    } phases[PHASE_COUNT];
    int64_t waiting_since; /* the earliest that a job which only lacks room became eligible */
};

struct sum_list {
    struct sum *items;
    size_t count;
};

struct sums {
    struct sum cluster;
    struct sum_list partitions; /* as in the picture. What is in several counts in each */
    struct sum_list users;      /* only of jobs; those who hold the most CPUs first */
    struct sum_list reasons;    /* only of jobs that wait; the commonest first */
    struct sum_list gpu_types;  /* only `gpus` */
};

struct picture;

struct sums sums_of(const struct picture *picture);
void sums_release(struct sums *sums);

uint64_t sum_node_count(const struct sum *sum);
