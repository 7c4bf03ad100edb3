#include "controller/core/priority/priority.h"

/* In the middle, so that every --nice has its effect. */
static const int64_t base_priority = INT64_C(1) << 31;

uint32_t job_priority(const struct job *job)
{
    if (job->spec->hold)
        return 0;
    if (job->spec->priority)
        return job->spec->priority;
    return (uint32_t)MIN(base_priority - job->spec->nice, INFINITE32);
}

double priority_merit(struct core *core, const struct job *job,
                      const struct live_partition *partition, enum drift *drift)
{
    *drift = DRIFT_NONE;
    return job_priority(job);
}

double priority_level(const struct core *core, const struct cohort *cohort, enum drift drift)
{
    return 0;
}
