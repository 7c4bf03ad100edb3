#include "controller/core/jobs/requeue.h"

#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/waiters.h"
#include "controller/core/workflow/mail.h"
#include "controller/core/workflow/pairs.h"
#include "controller/core/workflow/resolution.h"
#include "controller/core/workflow/tallies.h"

#include <sys/wait.h>

/* A script that asks to run again after this long is making progress, and is not in a loop. */
enum { PROGRESS_SECONDS = 60 };

static void forget_last_run(struct job *job)
{
    job->state = JOB_STATE_PENDING;
    job->reason = job->last_obstacle = JOB_REASON_NONE;
    job->node_count = job->request_nodes;
    job->cpu_count = job->request_cpus;
    job->eligible_time = job->start_time = job->end_time = job->suspend_time = 0;
    job->placement = NULL;
    job->earlier_sizes_count = 0;
    job->failed_node = NULL;
    job->promise = NULL;
    job->eviction = NULL;
    job->pause_order = 0;
    job->preempt_time = 0;
    job->wait_status = job->derived_status = job->cancelled_by = job->next_step_id = 0;
    job->priority = job->suspended_seconds = job->mailed_percent = 0;
    job->site_stage = SITE_STAGE_NONE;
    job->completing = job->warned = job->is_stopped = false;
    job->reservation = job->spec->reservation;
    job->cutoff_time = job->reservation_id = 0;
}

static void apply_hold(struct core *core, struct job *job, struct requeue requeue)
{
    job->automatic_requeues += requeue.is_automatic;
    if (!requeue.hold && job->automatic_requeues > core->settings->workflow.max_batch_requeue)
        requeue = (struct requeue){ .hold = HOLD_ADMIN, .hold_reason = JOB_REASON_MAX_REQUEUE };
    if (requeue.hold || !requeue.is_automatic)
        job->automatic_requeues = 0;
    if (requeue.hold > job->spec->hold)
        job_edit_spec(core, job)->hold = requeue.hold;
    job->hold_reason = requeue.hold_reason;
    job->special_exit = requeue.special_exit;
}

static struct job next_run_of(struct core *core, const struct run *run, const struct job *job,
                              struct requeue requeue)
{
    struct job next = *job;
    forget_last_run(&next);
    next.partition = limits_partitions_on_requeue(core, job);
    next.first_serial = job_first_serial(job);
    next.restarts++;
    viability_renew(core, &next);
    next.submit_time = MAX(wall_time(core), job->submit_time); /* sacct lists runs by it */
    if (run->member)
        next.array_throttle = run->member->array->throttle;
    apply_hold(core, &next, requeue);
    if (requeue.begin)
        job_edit_spec(core, &next)->begin = requeue.begin;
    dependencies_renew(core, &next);
    next.eligible_time = job_eligible_time(core, &next);
    next.serial = take_serial(core);
    return next;
}

static void requeue_alone(struct core *core, struct run *run, struct job *job, struct ending ending,
                          struct requeue requeue)
{
    bool has_ended = run_has_ended(run);
    struct job next = next_run_of(core, run, job, requeue);
    if (requeue.special_exit) /* so that its owner can see what it is held for */
        next.wait_status = has_ended ? job->wait_status : ending.wait_status;
    const struct job fared = job_as_it_fares(job);
    if (run->is_settled && run->member)
        tally_retract(core, &fared);
    struct waiter *waiters = NULL;
    waiters_move(&run_annex(run)->waiters, &waiters);
    struct run *again = run_new(core, &next);
    waiters_move(&waiters, &run_annex(again)->waiters);
    run_store(core, again, &next);
    if (again->member)
        array_let_in(core, again->member->array);
    if (!has_ended)
        run_end(core, run, job, ending);
    announce_job(core, &next, NULL);
    mail_about(core, job, MAIL_TYPE_REQUEUE);
    pairs_catch_up(core, again);
}

void run_requeue(struct core *core, struct run *run, struct job *job, struct ending ending,
                 struct requeue requeue)
{
    if (siblings_take_requeue(core, run, job, ending, requeue))
        return;
    if (!run->het_count) {
        requeue_alone(core, run, job, ending, requeue);
        return;
    }
    struct run *runs[MAX_COMPONENTS];
    uint32_t count = run->het_count, own = run->het_offset;
    for (uint32_t offset = 0; offset < count; offset++)
        runs[offset] = component_of(core, run, offset);
    ending.with_others = true;
    for (uint32_t offset = 0; offset < count; offset++)
        if (runs[offset] && runs[offset]->state != JOB_STATE_PENDING)
            requeue_alone(core, runs[offset], offset == own ? job : run_load(core, runs[offset]),
                          ending, requeue);
}

static bool is_listed(const char *codes, uint32_t code)
{
    SCOPED_RANGES(listed);
    struct error error;
    return codes && ranges_parse(codes, UINT8_MAX, &listed, &error) == 0 &&
           ranges_contain(&listed, code);
}

bool requeue_is_due(struct core *core, const struct job *job, int64_t start_time,
                    struct ending *ending, struct requeue *out)
{
    const struct workflow_settings *settings = &core->settings->workflow;
    bool has_exited =
        ending->state == JOB_STATE_COMPLETED ||
        (ending->reason == JOB_REASON_NON_ZERO_EXIT && WIFEXITED(ending->wait_status));
    if (!has_exited || job->spec->kind != JOB_KIND_BATCH || job->spec->requeue == CHOICE_NO)
        return false;
    uint32_t code = WEXITSTATUS(ending->wait_status);
    bool holds = is_listed(settings->requeue_exit_hold, code);
    if (!holds && !is_listed(settings->requeue_exit, code))
        return false;
    note(core, "job %u exited with %u and is requeued", job->id, code);
    ending->state = JOB_STATE_REQUEUED;
    ending->reason = JOB_REASON_NONE;
    *out = (struct requeue){ .hold = holds ? HOLD_USER : HOLD_NONE,
                             .special_exit = holds,
                             .is_automatic = wall_time(core) < start_time + PROGRESS_SECONDS };
    return true;
}

bool run_requeue_on_exit(struct core *core, struct run *run, struct job *job, struct ending ending)
{
    struct requeue requeue;
    if (origin_decides_for(core, job) ||
        !requeue_is_due(core, job, job->start_time, &ending, &requeue))
        return false;
    run_requeue(core, run, job, ending, requeue);
    return true;
}
