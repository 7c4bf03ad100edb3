/* What one node could give to a demand, and which of its devices it gives. It changes nothing. */
#pragma once

#include "controller/core/gres/demand.h"
#include "controller/core/gres/stock.h"

/* What is to be had on a node, and how the job's or step's tasks use it. */
struct gres_supply {
    const struct stock *stock;
    uint64_t cpus, memory;
    uint32_t threads;       /* the CPUs of one core */
    uint32_t cpus_per_task; /* zero if any number of tasks can share a CPU */
};

/* Lowers a count of tasks that the CPUs allow to what the devices do. */
uint64_t gres_capacity(const struct gres_demand *demand, const struct gres_supply *supply,
                       uint64_t tasks);

/* How many GPUs, of whatever types, the CPUs and memory would go round for. */
uint64_t gres_gpu_room(const struct gres_demand *demand, const struct gres_supply *supply);

/* For so many tasks, within its capacity. `spread` has for each want this node's part of the GPUs
 * that span the job. */
struct stock *gres_choose(const struct gres_demand *demand, const struct gres_supply *supply,
                          uint64_t tasks, const uint64_t *spread, struct arena *arena);
