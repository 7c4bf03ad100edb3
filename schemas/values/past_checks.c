#include "schemas/values/past_checks.h"

#include "schemas/values/job_name.h"

#include <sys/param.h>

/* Reports take a job hour by hour, so its times must be of this era. */
static const int64_t longest_life = 20LL * 366 * 24 * 3600;

static bool has_sound_times(const struct job *job)
{
    int64_t earliest = MAX(job->end_time - longest_life, 1);
    for (size_t i = 0; i < job->earlier_sizes_count; i++)
        if (job->earlier_sizes[i].until < earliest || job->earlier_sizes[i].until > job->end_time)
            return false;
    return job->submit_time >= earliest &&
           (!job->eligible_time || job->eligible_time >= earliest) &&
           (!job->start_time || (job->start_time >= earliest && job->start_time <= job->end_time));
}

int past_run_check(const struct past_run *past, struct error *error)
{
    const struct job *job = past->job;
    bool has_ended = job_state_has_ended(job->state) && !job->completing;
    for (size_t i = 0; i < past->steps_count; i++)
        has_ended &= job_state_has_ended(past->steps[i].state);
    if (!job->id || !job->spec || !has_ended)
        return fail(error, ERROR_CODE_INVALID, "job %u has not ended, so it is no history",
                    job->id);
    if (!has_sound_times(job))
        return fail(error, ERROR_CODE_INVALID,
                    "the times of job %u are out of order, or more than 20 years apart", job->id);
    return 0;
}

int past_period_check(const struct past_period *period, struct error *error)
{
    if (period->start <= 0 || period->end < period->start ||
        period->end - period->start > longest_life)
        return fail(error, ERROR_CODE_INVALID, "the times of a period are out of order");
    return 0;
}
