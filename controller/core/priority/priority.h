/* A job's priority. It is never stored while the job waits, and the queue keeps it as a sum: the
 * job's own merit, which stays as it is, and the level of its lane, which changes with time. */
#pragma once

#include "controller/core/state.h"

/* How a priority changes with time. */
enum drift {
    DRIFT_NONE,
    DRIFT_WITH_COHORT, /* as the job's association and QOS fare */
    DRIFT_WITH_AGE,    /* that too, and it gains by waiting */
};

/* After each change to a run's record, while it has no tickets. Without a job, it is being
 * forgotten. */
void priority_follow(struct core *core, struct run *run, const struct job *job);

/* A job's priority in one partition, less the level of a lane with the drift that is set here. */
double priority_merit(struct core *core, const struct run *run, const struct job *job,
                      const struct live_partition *partition, enum drift *drift);
double priority_level(const struct core *core, const struct cohort *cohort, enum drift drift);
/* When its drift will be another, and so it needs new tickets; INT64_MAX for never. */
int64_t priority_turning_time(const struct core *core, const struct run *run,
                              const struct job *job);

/* As of now, as if it still waited. */
uint32_t priority_in(struct core *core, const struct run *run, const struct job *job,
                     const struct live_partition *partition);
/* Adds a row for each partition of a job that could start, or whose priority is computed as it
 * runs. What the rows point to is in the scratch arena. */
void priority_explain(struct core *core, const struct run *run, const struct job *job,
                      struct job_factors **rows, size_t *count);
/* The highest in its partitions, before it is kept within 1 and 2^32 - 2. */
int64_t priority_points(struct core *core, const struct run *run, const struct job *job);
/* What squeue shows: that within its bounds, or the one that it started with. */
uint32_t priority_of_run(struct core *core, const struct run *run, const struct job *job);

/* Works out fair share and the queue's order anew, unless that was done in this second and neither
 * accounts nor past usage have changed since. */
void priority_recalculate(struct core *core);
void priority_advance(struct core *core); /* does so if they have */
void priority_start(struct core *core);
