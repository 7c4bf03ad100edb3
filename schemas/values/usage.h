/* Adding up what tasks use: tasks into a node's figures, and nodes into a step's. */
#pragma once

#include "schemas/messages.h"

enum { GAUGE_COUNT = GAUGE_GPU_UTILIZATION + 1, GAUGES_WITHOUT_GPUS = GAUGE_GPU_MEMORY };

/* A zeroed one is of no task. It may be copied. */
struct usage_sum {
    uint64_t user_us, system_us;
    uint32_t tasks, measures;
    struct task_spread spreads[GAUGE_COUNT];
};

/* Of equals, the lowest rank is named, so the order of the calls does not matter. */
void usage_add(struct usage_sum *sum, const struct usage *more); /* which may be NULL */

/* It points into the sum. */
struct usage usage_of_sum(const struct usage_sum *sum);

/* NULL if that was not measured. The usage may be NULL. */
const struct task_spread *usage_spread(const struct usage *usage, enum gauge measure);
