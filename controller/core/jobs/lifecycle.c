#include "controller/core/jobs/lifecycle.h"

#include "controller/core/cluster/features.h"
#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/events/triggers.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/awaiting.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/requeue.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/shrinking.h"
#include "controller/core/jobs/suspension.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/preempt/preempt.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/site/prologs.h"
#include "controller/core/steps/creation.h"
#include "controller/core/steps/steps.h"
#include "controller/core/waiters.h"
#include "schemas/values/signals.h"

int64_t job_limit_time(const struct job *job)
{
    if (job->time_limit == INFINITE32)
        return 0;
    return job->start_time + job->suspended_seconds + (int64_t)job->time_limit * 60;
}

void job_describe_start(const struct shape *shape, const struct fit *fit, int64_t time,
                        struct job *job)
{
    shape_describe(shape, job);
    job->partition = shape->partition->declared->name;
    job->start_time = time;
    job_fit_time_limit(shape->partition->declared, job);
    if (fit->minutes)
        job->time_limit = MIN(job->time_limit, fit->minutes);
    job->end_time = job_limit_time(job);
    tenants_describe_start(shape->reservation, job);
    if (!shape->demand.tasks)
        job->task_count = fit->count * MAX(shape->demand.tasks_per_node, 1);
}

/* The first node that has the features of --batch, or else the first. */
static uint32_t choose_lead(struct core *core, struct allocation *allocation, const char *features)
{
    OWNED(constraint_release) struct constraint constraint = { 0 };
    struct error ignored;
    if (!features || constraint_parse(core, features, &constraint, &ignored) < 0)
        return 0;
    FOR_EACH_SHARE (share, allocation)
        if (hwloc_bitmap_isset(constraint.nodes, share->node->rank))
            return (uint32_t)(share - allocation->shares);
    return 0;
}

void run_start(struct core *core, struct run *run, struct job *job, const struct shape *shape,
               const struct fit *fit)
{
    queue_note_obstacle(run, job);
    job_describe_start(shape, fit, wall_time(core), job);
    limits_fit_time(core, run, shape, fit, job);
    job->state = JOB_STATE_RUNNING;
    job->priority = priority_in(core, run, job, shape->partition);
    job->site_stage = prologs_first_stage(core, job);
    preempt_describe_start(core, run, job);
    if (!run->allocation) /* components take their nodes before any of them starts */
        allocation_create(core, run, shape, fit);
    run->allocation->lead = choose_lead(core, run->allocation, job->spec->batch_features);
    allocation_describe(core, run->allocation, job);
    run_store(core, run, job);
    announce_job(core, job, NULL);
    if (job->spec->kind == JOB_KIND_BATCH && !job->site_stage)
        step_create_batch(core, run, job);
    prologs_pursue(core, run, job);
    awaiting_review(core, run);
}

static enum end_cause stop_cause_of(const struct run *run)
{
    switch (run->state) {
    case JOB_STATE_CANCELLED:
        return END_CAUSE_CANCELLED;
    case JOB_STATE_TIMEOUT:
        return END_CAUSE_TIME_LIMIT;
    case JOB_STATE_NODE_FAIL:
        return END_CAUSE_NODE_FAIL;
    case JOB_STATE_REQUEUED:
        return END_CAUSE_REQUEUED;
    case JOB_STATE_PREEMPTED:
        return END_CAUSE_PREEMPTED;
    default:
        return END_CAUSE_JOB_ENDED;
    }
}

void share_send_stop(struct core *core, const struct share *share)
{
    SCRATCH_SCOPE(core);
    const struct allocation *allocation = share->allocation;
    command_node(core, share->node, &run_stop_type,
                 &(struct run_stop){ .incarnation = share->node->memory->incarnation,
                                     .job_serial = allocation->run->serial,
                                     .cause = stop_cause_of(allocation->run),
                                     .abandoned = allocation->abandoned,
                                     .run = epilog_variables(core, share) });
}

void share_send_deadline(struct core *core, const struct share *share)
{
    command_node(core, share->node, &run_deadline_type,
                 &(struct run_deadline){ .incarnation = share->node->memory->incarnation,
                                         .job_serial = share->allocation->run->serial,
                                         .end_time = share->allocation->end_time,
                                         .suspended = share->allocation->suspended });
}

bool run_is_reachable(struct run *run)
{
    const struct share *first = allocation_first_share(run->allocation);
    return first && first->node->registered && first->node->responding;
}

void run_send_signal(struct core *core, struct run *run, enum signal_scope scope, uint32_t signal)
{
    FOR_EACH_SHARE (share, run->allocation) {
        if (scope == SIGNAL_SCOPE_BATCH && share != allocation_first_share(run->allocation))
            continue;
        command_node(core, share->node, &run_signal_type,
                     &(struct run_signal){ .incarnation = share->node->memory->incarnation,
                                           .job_serial = run->serial,
                                           .scope = scope,
                                           .signal = signal });
    }
}

/* When no node holds anything of an ended run. */
static void finish(struct core *core, struct run *run)
{
    if (run->site_stage == SITE_STAGE_CONTROLLER_EPILOG)
        return;
    struct job *job = run_load(core, run);
    allocation_destroy(core, &run->allocation);
    job->completing = false;
    run_store(core, run, job);
    awaiting_review(core, run);
    if (!run->superseded)
        return;
    struct run *next = run_by_id(core, run->id);
    run_forget(core, run);
    if (next && next->follows_run) {
        next->follows_run = false;
        run_reconsider(core, next);
    }
}

/* A script that fails after one of its steps ran out of memory counts too. */
static bool failed_for_memory(const struct job *job, const struct ending *ending)
{
    return ending->state == JOB_STATE_FAILED &&
           wait_status_highest(ending->wait_status, job->derived_status) == WAIT_OUT_OF_MEMORY;
}

void run_finish_if_released(struct core *core, struct run *run)
{
    if (!run->allocation->held)
        finish(core, run);
}

void run_end(struct core *core, struct run *run, struct job *job, struct ending ending)
{
    if (job->is_copy && job->state == JOB_STATE_PENDING) /* the job's own end is its origin's */
        ending = (struct ending){ .state = JOB_STATE_REVOKED };
    if (failed_for_memory(job, &ending)) {
        ending.state = JOB_STATE_OUT_OF_MEMORY;
        ending.reason = JOB_REASON_OUT_OF_MEMORY;
    }
    if (!ending.with_others && preempt_takes_ending(core, run, job, ending))
        return;
    if (!ending.with_others && run_requeue_on_exit(core, run, job, ending))
        return;
    if (!ending.with_others && component_ends_all(run, &ending))
        components_end(core, job, ending);
    if (job->state == JOB_STATE_SUSPENDED)
        suspension_end(core, run, job);
    queue_note_obstacle(run, job);
    job->priority = priority_of_run(core, run, job);
    job->state = ending.state;
    job->reason = ending.reason;
    job->wait_status = ending.wait_status;
    job->cancelled_by = ending.cancelled_by;
    job->end_time = MAX(ending.time ? ending.time : wall_time(core), job->start_time);
    job->completing = run->allocation != NULL;
    job->site_stage = epilogs_first_stage(core, run);
    run_store(core, run, job);
    announce_job(core, job, NULL);
    if (run->member)
        array_let_in(core, run->member->array);
    awaiting_review(core, run);
    if (!run->allocation)
        return;
    run->allocation->abandoned = ending.abandoned;
    steps_serve_waiting(core, run->allocation);
    FOR_EACH_SHARE (share, run->allocation)
        if (!share->has_stopped)
            share_send_stop(core, share);
    prologs_pursue(core, run, job);
    run_finish_if_released(core, run);
}

void run_time_out(struct core *core, struct run *run, int64_t time)
{
    run_end(core, run, run_load(core, run),
            (struct ending){ .state = JOB_STATE_TIMEOUT,
                             .reason = JOB_REASON_TIME_LIMIT,
                             .time = MIN(time, wall_time(core)) });
}

static void release(struct core *core, struct share *share, enum end_cause cause)
{
    struct allocation *allocation = share->allocation;
    while (share->parts)
        part_give_up(core, share->parts, cause);
    const struct live_node *node = share->node;
    share_give_back(core, share);
    if (!node->shares && node->responding && node_is_drained(node) && !node_is_down(node))
        node_announce(core, node);
    if (!allocation->held)
        finish(core, allocation->run);
}

void run_confirm_stop(struct core *core, struct share *share)
{
    release(core, share, END_CAUSE_CANCELLED);
}

void run_requeue_after_prolog(struct core *core, struct run *run, struct job *job, bool holds)
{
    enum { PAUSE_SECONDS = 10 };
    run_requeue(core, run, job,
                (struct ending){ .state = JOB_STATE_REQUEUED, .reason = JOB_REASON_LAUNCH_FAILURE },
                (struct requeue){ .hold = holds ? HOLD_USER : HOLD_NONE,
                                  .begin = holds ? 0 : wall_time(core) + PAUSE_SECONDS,
                                  .is_automatic = true });
}

void run_fail_on_node(struct core *core, struct run *run, struct job *job, const char *node_name)
{
    const struct ending ending = { .state = JOB_STATE_NODE_FAIL, .reason = JOB_REASON_NODE_DOWN };
    bool runs_again =
        job->spec->kind == JOB_KIND_BATCH && job->may_requeue && job->restored_run != job->serial;
    note(core, "job %u lost node %s and %s", run->id, node_name,
         runs_again ? "is requeued" : "failed");
    job->failed_node = node_name;
    if (runs_again)
        run_requeue(core, run, job, ending, (struct requeue){ .is_automatic = true });
    else
        run_end(core, run, job, ending);
}

/* With --no-kill, unless the node had the script or was the last. */
static bool survives(const struct job *job, bool lost_first, uint32_t nodes_left)
{
    return job->spec->no_kill && nodes_left && !(lost_first && job->spec->kind == JOB_KIND_BATCH);
}

static void store_shrunk(struct core *core, struct run *run, const char *node_name)
{
    struct job *job = run_load(core, run);
    shrinking_note_size(core, job);
    allocation_describe(core, run->allocation, job);
    job->failed_node = node_name;
    run_store(core, run, job);
    announce_job(core, job, arena_printf(&core->scratch, "lost node %s", node_name));
    prologs_review(core, run);
    steps_serve_waiting(core, run->allocation);
}

void run_lose_share(struct core *core, struct share *share, const char *node_name)
{
    struct allocation *allocation = share->allocation;
    struct run *run = allocation->run;
    if (run_has_ended(run)) {
        release(core, share, END_CAUSE_CANCELLED);
        return;
    }
    triggers_job_lost_node(core, run);
    struct job *job = run_load(core, run);
    if (!survives(job, share == &allocation->shares[allocation->lead], allocation->held - 1)) {
        run_fail_on_node(core, run, job, node_name);
        release(core, share, END_CAUSE_NODE_FAIL);
        return;
    }
    /* The steps that end here make no room, so those that wait are kept aside meanwhile. */
    struct waiter *waiting = NULL;
    waiters_move(&allocation->waiting_steps, &waiting);
    release(core, share, END_CAUSE_NODE_FAIL);
    waiters_move(&waiting, &allocation->waiting_steps);
    store_shrunk(core, run, node_name);
}

/* The node takes no new work until it has confirmed that the run has left it. */
static void vacate(struct core *core, struct share *share)
{
    struct live_node *node = share->node;
    uint64_t serial = share->allocation->run->serial;
    share_send_stop(core, share);
    APPEND(node->strays, node->stray_count, serial);
    release(core, share, END_CAUSE_CANCELLED);
}

void run_shrink(struct core *core, struct run *run, hwloc_const_bitmap_t kept_ranks)
{
    struct allocation *allocation = run->allocation;
    struct waiter *waiting = NULL;
    uint32_t tasks = 0;
    waiters_move(&allocation->waiting_steps, &waiting);
    FOR_EACH_SHARE (share, allocation) {
        if (hwloc_bitmap_isset(kept_ranks, share->node->rank))
            tasks += share->tasks;
        else
            vacate(core, share);
    }
    waiters_move(&waiting, &allocation->waiting_steps);
    struct job *job = run_load(core, run);
    shrinking_note_size(core, job);
    allocation_describe(core, allocation, job);
    job->task_count = tasks;
    run_store(core, run, job);
    announce_job(core, job, "shrunk");
    steps_serve_waiting(core, allocation);
}

void run_check_nodes(struct core *core, struct run *run)
{
    struct allocation *allocation = run->allocation;
    bool is_whole = allocation->held == allocation->count;
    bool lost_first = !allocation->shares[allocation->lead].node;
    bool goes_on = !run_has_ended(run) &&
                   (is_whole || survives(run_load(core, run), lost_first, allocation->held));
    steps_check_nodes(core, allocation, goes_on);
    if (is_whole)
        return;
    if (run_has_ended(run)) {
        if (!allocation->held)
            finish(core, run);
        return;
    }
    struct job *job = run_load(core, run);
    size_t lost = 0;
    while (allocation->shares[lost].node)
        lost++;
    const char *node_name = placement_names(core, job->placement)[lost];
    if (goes_on)
        store_shrunk(core, run, node_name);
    else
        run_fail_on_node(core, run, job, node_name);
}
