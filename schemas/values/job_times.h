/* How long a job has run and may run, with its suspensions and OverTimeLimit. */
#pragma once

#include "schemas/messages.h"

/* When a job is ended, given its end time and the minutes that it may run over; zero for never. */
static inline int64_t job_final_time(int64_t end_time, uint32_t over_time)
{
    return end_time && over_time != INFINITE32 ? end_time + (int64_t)over_time * 60 : 0;
}

/* The length of the suspension that is going on, if one is. */
static inline int64_t job_present_suspension(const struct job *job, int64_t now)
{
    return job->state == JOB_STATE_SUSPENDED && now > job->suspend_time ? now - job->suspend_time
                                                                        : 0;
}
