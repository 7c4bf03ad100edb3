#include "controller/core/jobs/suspension.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/steps/creation.h"
#include "controller/core/steps/steps.h"
#include "schemas/values/job_times.h"

static void publish(struct core *core, struct run *run, const struct job *job)
{
    run_store(core, run, job);
    announce_job(core, job, NULL);
    FOR_EACH_SHARE (share, run->allocation)
        share_send_deadline(core, share);
}

void run_suspend(struct core *core, struct run *run, struct job *job)
{
    job->state = JOB_STATE_SUSPENDED;
    job->suspend_time = wall_time(core);
    run->allocation->keeps_cores = job->pause_order;
    allocation_set_suspended(core, run->allocation, true);
    for (struct live_step *step = run->allocation->steps; step; step = step->next)
        step_review_timer(core, step);
    publish(core, run, job);
}

void suspension_end(struct core *core, struct run *run, struct job *job)
{
    uint32_t seconds = (uint32_t)job_present_suspension(job, wall_time(core));
    job->suspended_seconds += seconds;
    job->suspend_time = wall_time(core);
    job->pause_order = 0;
    job->is_stopped = false;
    allocation_set_suspended(core, run->allocation, false);
    for (struct live_step *step = run->allocation->steps; step; step = step->next) {
        step->record->suspended_seconds += seconds;
        store(core, TABLE_STEPS, step->record->serial, step->record);
        step_review_timer(core, step);
    }
}

void run_resume(struct core *core, struct run *run, struct job *job)
{
    suspension_end(core, run, job);
    job->state = JOB_STATE_RUNNING;
    job->end_time = job_limit_time(job);
    publish(core, run, job);
    steps_serve_waiting(core, run->allocation);
}
