/* What each task uses, with all that it starts. The kernel's counts come with each exit, and
 * samples add what only a running process can tell. */
#pragma once

#include "broker/runtime/process_table.h"
#include "schemas/values/usage.h"

#include <sys/resource.h>

struct supervisor;

struct task_meter {
    uint64_t reaped[GAUGES_WITHOUT_GPUS]; /* the counts of its processes that have ended */
    uint64_t now[GAUGE_COUNT], peak[GAUGE_COUNT];
    uint64_t gpu_utilization_sum; /* over all samples */
};

struct meter {
    bool samples; /* by the clock */
    uint64_t user_us, system_us;
    uint32_t *pids, *owners; /* of the last sample: each process, and its task */
    size_t process_count;
    uint32_t gpu_samples;
    struct usage_sum sum;
    struct usage usage;
};

void meter_finish(struct meter *meter);

/* Like wait4 for a child that is known to have ended, and is no helper. */
void meter_reap(struct supervisor *supervisor, pid_t pid, int *status);

/* Returns the memory of the whole step. */
uint64_t meter_sample(struct supervisor *supervisor);

/* A sample of the GPUs: one call for each process that they name, between the other two. */
void meter_begin_gpus(struct supervisor *supervisor);
void meter_add_gpu_use(struct supervisor *supervisor, uint32_t pid, uint64_t bytes,
                       uint32_t percent);
void meter_end_gpus(struct supervisor *supervisor);

/* Its totals are those of the last sample while the step runs, and of the tasks' peaks once it has
 * ended. It lasts until the next call. */
const struct usage *meter_usage(struct supervisor *supervisor);
