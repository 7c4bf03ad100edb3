/* Deals a step's CPUs on one node to its tasks there. */
#pragma once

#include "nodes/processes/host_cpus.h"

struct cpu_deal {
    const struct cpu_map *map;
    const uint32_t *cpus; /* the declared ones that tasks may use, rising */
    uint32_t cpu_count;   /* at least 1 */
    uint32_t tasks, cpus_per_task;
    enum cpu_unit unit; /* threads, cores, sockets or ldoms */
    enum cpu_order socket_order, core_order;
};

/* The unit of which there are just as many as the tasks need CPUs, or the default if none. */
enum cpu_unit cpu_deal_match(const struct cpu_deal *deal);

/* Fills in a mask for each task. When the CPUs run out, they are dealt again. */
void cpu_deal(const struct cpu_deal *deal, struct cpu_mask *masks);
