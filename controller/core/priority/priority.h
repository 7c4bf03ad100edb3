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

/* A job's priority in one partition, less the level of a lane with the drift that is set here. */
double priority_merit(struct core *core, const struct job *job,
                      const struct live_partition *partition, enum drift *drift);
double priority_level(const struct core *core, const struct cohort *cohort, enum drift drift);

uint32_t job_priority(const struct job *job);
