#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/steps/steps.h"

#include <signal.h>

static bool names_step(const struct target *target)
{
    return target->ref && target->ref->has_step;
}

/* As in Slurm, SIGKILL for a whole job cancels it. */
static bool cancels(const struct target *target)
{
    const struct job_signal *asked = target->request->body;
    if (asked->signal == SIGKILL)
        return !names_step(target) && (asked->full || !asked->batch);
    return asked->signal == 0;
}

static int check(struct core *core, const struct target *target, struct error *error)
{
    const struct job_signal *asked = target->request->body;
    struct run *run = target->run;
    if (asked->only_here && run->obstacle == JOB_REASON_OTHER_CLUSTERS)
        return fail(error, ERROR_CODE_JOB_PENDING, "job %u waits on other clusters", run->id);
    if (asked->sibling && run->state != JOB_STATE_PENDING)
        return fail(error, run_has_ended(run) ? ERROR_CODE_JOB_DONE : ERROR_CODE_JOB_STARTED,
                    "job %u waits nowhere, so it has no copy to take away", run->id);
    if (asked->sibling)
        return viability_drop(core, target->job, asked->sibling, error);
    if (cancels(target) && target->ref && run->het_offset && run->state == JOB_STATE_PENDING)
        return fail(error, ERROR_CODE_INVALID,
                    "a heterogeneous job that waits can only be cancelled whole, as job %u",
                    target->job->het_job_id);
    if (cancels(target) && !names_step(target) && run->state == JOB_STATE_PENDING)
        return 0;
    if (check_running(run, error) < 0)
        return -1;
    if (names_step(target) && !step_by_id(run, target->ref->step_id))
        return fail(error, ERROR_CODE_JOB_ID, "job %u has no such step running; see squeue -s",
                    run->id);
    if (cancels(target))
        return 0;
    if (run->state == JOB_STATE_SUSPENDED && asked->signal != SIGKILL)
        return fail(error, ERROR_CODE_JOB_NOT_RUNNING,
                    "job %u is suspended, and takes no signal until it is resumed", run->id);
    if (asked->batch && !asked->full && !names_step(target) && !step_by_id(run, STEP_BATCH))
        return fail(error, ERROR_CODE_JOB_ID, "job %u has no batch script to signal", run->id);
    if (!run_is_reachable(run))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "the first node of job %u is out of touch; try again later", run->id);
    return 0;
}

static void signal_job(struct core *core, const struct target *target)
{
    const struct job_signal *asked = target->request->body;
    enum signal_scope scope = asked->batch ? SIGNAL_SCOPE_BATCH : SIGNAL_SCOPE_STEPS;
    struct job *job = target->job;
    if (asked->signal == (job->is_stopped ? SIGCONT : SIGSTOP)) {
        job->is_stopped = !job->is_stopped;
        run_store(core, target->run, job);
        announce_job(core, job, job->is_stopped ? "stopped" : "continued");
    }
    run_send_signal(core, target->run, asked->full ? SIGNAL_SCOPE_FULL : scope, asked->signal);
}

static void carry_out(struct core *core, const struct target *target)
{
    const struct job_signal *asked = target->request->body;
    uint32_t uid = target->request->sender.uid;
    if (asked->sibling) {
        run_store(core, target->run, target->job);
        announce_job(core, target->job,
                     arena_printf(&core->scratch, "no copy on %s", asked->sibling));
        return;
    }
    struct live_step *step =
        names_step(target) ? step_by_id(target->run, target->ref->step_id) : NULL;
    if (step && cancels(target))
        step_stop(core, step, END_CAUSE_CANCELLED, uid);
    else if (step)
        step_send_signal(core, step, asked->signal);
    else if (!cancels(target))
        signal_job(core, target);
    else {
        struct run *run = target->run;
        run_end(core, run, target->job,
                (struct ending){ .state = JOB_STATE_CANCELLED, .cancelled_by = uid });
        if (asked->signal == SIGKILL && run->allocation)
            run_send_signal(core, run, SIGNAL_SCOPE_FULL, SIGKILL);
    }
}

static enum reach reach_of(const struct target *target)
{
    const struct job_signal *asked = target->request->body;
    if (asked->sibling)
        return REACH_ORIGIN;
    if (asked->only_here)
        return REACH_COPY;
    return cancels(target) && !names_step(target) ? REACH_LOCK : REACH_COPY;
}

int handle_job_signal(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { check, carry_out, .reach = reach_of,
                                          .keeps_tasks_together = true };
    return change_jobs(core, request, ((const struct job_signal *)request->body)->filter, &change,
                       error);
}
