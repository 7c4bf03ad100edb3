#include "controller/core/steps/steps.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/gres/holdings.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/awaiting.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/steps/census.h"
#include "controller/core/steps/creation.h"
#include "controller/core/waiters.h"
#include "schemas/values/job_times.h"
#include "schemas/values/signals.h"
#include "schemas/wire/wire.h"

#include <signal.h>
#include <sys/wait.h>

/* By then its credential has expired, and any list that a node made before that is long gone. */
enum { LAUNCHED_WITHIN_SECONDS = CREDENTIAL_LIFE_SECONDS + 60 };

/* On the wall clock, as that stands now. */
static int64_t launch_deadline(const struct core *core, const struct step *record)
{
    return record->start_time + LAUNCHED_WITHIN_SECONDS - record->clock_stepped +
           core->now.stepped_us / SECONDS(1);
}

int check_running(const struct run *run, struct error *error)
{
    if (run->state == JOB_STATE_PENDING)
        return fail(error, ERROR_CODE_JOB_PENDING, "job %u has not started", run->id);
    if (run_has_ended(run))
        return fail(error, ERROR_CODE_JOB_DONE, "job %u has ended as %s", run->id,
                    wire_enum_label(&job_state_enum, run->state));
    return 0;
}

struct live_step *step_by_id(const struct run *run, uint32_t id)
{
    struct live_step *step = run->allocation ? run->allocation->steps : NULL;
    while (step && step->record->id != id)
        step = step->next;
    return step;
}

struct live_step *step_by_serial(const struct run *run, uint64_t serial)
{
    struct live_step *step = run->allocation ? run->allocation->steps : NULL;
    while (step && step->record->serial != serial)
        step = step->next;
    return step;
}

struct live_step *step_new(struct allocation *allocation, uint32_t node_count)
{
    struct live_step *step = xcalloc(1, sizeof *step + node_count * sizeof(struct part));
    step->allocation = allocation;
    step->count = node_count;
    DL_APPEND(allocation->steps, step);
    return step;
}

static int64_t limit_time(const struct step *record)
{
    if (!record->time_limit)
        return INT64_MAX;
    return record->start_time + record->suspended_seconds + (int64_t)record->time_limit * 60;
}

static void reach_limit(struct core *core, struct timer *timer)
{
    step_stop(core, CONTAINER_OF(timer, struct live_step, timer), END_CAUSE_TIME_LIMIT, 0);
}

static void set_timer(struct core *core, struct live_step *step, bool check_launch);

/* Nodes report only ends. To learn whether a step ever began, one of them is made to register, and
 * so to list what it holds. */
static void ask_about_launch(struct core *core, struct timer *timer)
{
    struct live_step *step = CONTAINER_OF(timer, struct live_step, timer);
    if (!step->launched && step->parts[0].share)
        step->parts[0].share->node->must_register = true;
    set_timer(core, step, wall_time(core) < launch_deadline(core, step->record));
}

static void set_timer(struct core *core, struct live_step *step, bool check_launch)
{
    const struct step *record = step->record;
    int64_t launched_by = launch_deadline(core, record);
    bool is_timed = !record->stop_cause && record->id != STEP_BATCH && !step->allocation->suspended;
    if (is_timed && check_launch && launched_by < limit_time(record))
        timer_set(&core->calendar, &step->timer, SECONDS(launched_by), ask_about_launch);
    else if (is_timed && record->time_limit)
        timer_set(&core->calendar, &step->timer, SECONDS(limit_time(record)), reach_limit);
    else
        timer_cancel(&core->calendar, &step->timer);
}

void step_review_timer(struct core *core, struct live_step *step)
{
    set_timer(core, step, !step->launched);
}

void part_send_time_limit(struct core *core, const struct part *part)
{
    const struct step *record = part->step->record;
    if (part->share && record->retimed)
        command_node(core, part->share->node, &step_retime_type,
                     &(struct step_retime){ .incarnation = part->share->node->memory->incarnation,
                                            .step = record->serial,
                                            .time_limit = record->time_limit });
}

void step_set_record(struct core *core, struct live_step *step, const struct step *record)
{
    step->record = wire_clone(&step_type, record);
    set_timer(core, step, true);
}

void part_send_stop(struct core *core, const struct part *part)
{
    const struct step *record = part->step->record;
    command_node(core, part->share->node, &step_stop_type,
                 &(struct step_stop){ .incarnation = part->share->node->memory->incarnation,
                                      .job_serial = record->job_serial,
                                      .step = record->serial,
                                      .cause = record->stop_cause,
                                      .abandoned = part->step->abandoned });
}

void step_stop(struct core *core, struct live_step *step, enum end_cause cause, uint32_t by_uid)
{
    if (!step->record->stop_cause) {
        step->record->stop_cause = cause;
        step->record->cancelled_by = by_uid;
        store(core, TABLE_STEPS, step->record->serial, step->record);
        set_timer(core, step, false);
    }
    for (uint32_t i = 0; i < step->count; i++)
        if (step->parts[i].share)
            part_send_stop(core, &step->parts[i]);
}

void step_send_signal(struct core *core, const struct live_step *step, uint32_t signal)
{
    for (uint32_t i = 0; i < step->count; i++) {
        struct live_node *node = step->parts[i].share ? step->parts[i].share->node : NULL;
        if (node)
            command_node(core, node, &run_signal_type,
                         &(struct run_signal){ .incarnation = node->memory->incarnation,
                                               .job_serial = step->record->job_serial,
                                               .scope = SIGNAL_SCOPE_STEP,
                                               .step = step->record->serial,
                                               .signal = signal });
    }
}

void part_found_missing(struct core *core, struct part *part)
{
    struct live_step *step = part->step;
    if (step->record->id == STEP_BATCH)
        step_send_batch(core, step, run_load(core, step->allocation->run));
    else if (wall_time(core) >= launch_deadline(core, step->record))
        step_stop(core, step, END_CAUSE_LAUNCH, 0);
}

static void step_destroy(struct core *core, struct live_step *step)
{
    for (uint32_t i = 0; i < step->count; i++)
        if (step->parts[i].share)
            part_detach(&step->parts[i]);
    timer_cancel(&core->calendar, &step->timer);
    waiters_drop(core, &step->waiters);
    census_drop(core, step);
    DL_DELETE(step->allocation->steps, step);
    free(step->record);
    free(step);
}

static void take_report(struct live_step *step, const struct step_ended *report)
{
    /* Tasks that all exited well had ended by themselves when their job's end reached them. */
    if (!step->cause && (report->cause != END_CAUSE_JOB_ENDED || report->wait_status))
        step->cause = report->cause;
    step->wait_status = wait_status_highest(step->wait_status, report->wait_status);
    step->end_time = MAX(step->end_time, report->end_time);
    step->launched = true;
    usage_add(&step->usage, report->usage);
}

/* Nodes give one cause for both the step's time limit and its job's. */
static bool has_earlier_limit(const struct live_step *step)
{
    int64_t job_end = step->allocation->end_time;
    return limit_time(step->record) < (job_end ? job_end : INT64_MAX);
}

static enum job_state state_of(const struct live_step *step)
{
    if (step->wait_status == WAIT_OUT_OF_MEMORY)
        return JOB_STATE_OUT_OF_MEMORY;
    switch (step->cause) {
    case END_CAUSE_TIME_LIMIT:
        return has_earlier_limit(step) ? JOB_STATE_TIMEOUT : JOB_STATE_CANCELLED;
    case END_CAUSE_CANCELLED:
    case END_CAUSE_REQUEUED:
    case END_CAUSE_PREEMPTED:
        return JOB_STATE_CANCELLED;
    case END_CAUSE_NODE_FAIL: /* a step that goes with its job is cancelled, as in Slurm */
        return step->allocation->run->state == JOB_STATE_NODE_FAIL ? JOB_STATE_CANCELLED
                                                                   : JOB_STATE_NODE_FAIL;
    case END_CAUSE_LAUNCH:
    case END_CAUSE_LOST:
        return JOB_STATE_FAILED;
    default:
        if (WIFSIGNALED(step->wait_status))
            return JOB_STATE_CANCELLED;
        return step->wait_status ? JOB_STATE_FAILED : JOB_STATE_COMPLETED;
    }
}

static struct ending ending_of_script(const struct live_step *step, const struct step *record)
{
    struct ending ending = { .wait_status = record->wait_status, .time = record->end_time };
    if (record->stop_cause == END_CAUSE_CANCELLED && step->cause) {
        ending.state = JOB_STATE_CANCELLED;
        ending.cancelled_by = record->cancelled_by;
    } else if (record->state != JOB_STATE_COMPLETED) {
        ending.state = JOB_STATE_FAILED;
        ending.reason =
            step->cause == END_CAUSE_LAUNCH ? JOB_REASON_LAUNCH_FAILURE : JOB_REASON_NON_ZERO_EXIT;
    } else {
        ending.state = JOB_STATE_COMPLETED;
    }
    return ending;
}

static uint64_t part_key(const struct live_step *step, size_t index)
{
    return step->record->serial * MAX_NODES + index;
}

static struct step store_end(struct core *core, const struct live_step *step, const struct job *job)
{
    struct step record = *step->record;
    int64_t end_time = step->end_time ? MIN(step->end_time, wall_time(core)) : wall_time(core);
    record.state = state_of(step);
    record.end_time = MAX(end_time, record.start_time);
    record.wait_status = step->wait_status;
    if (!record.wait_status && record.state == JOB_STATE_FAILED)
        record.wait_status = step->cause == END_CAUSE_LOST ? SIGKILL : W_EXITCODE(1, 0);
    record.suspended_seconds += (uint32_t)job_present_suspension(job, record.end_time);
    struct usage usage = usage_of_sum(&step->usage);
    record.usage = &usage;
    record.task_nodes_count = 0;
    store(core, TABLE_STEPS, record.serial, &record);
    record.usage = NULL;
    for (size_t i = 0; i < step->count; i++)
        if (step->parts[i].stored)
            core->effects.erase(core->effects.context, TABLE_STEP_PARTS, part_key(step, i));
    return record;
}

static void finish(struct core *core, struct live_step *step)
{
    SCRATCH_SCOPE(core);
    struct allocation *allocation = step->allocation;
    struct run *run = allocation->run;
    struct job *job = run_load(core, run);
    struct step record = store_end(core, step, job);
    for (const struct waiter *waiter = step->waiters; waiter; waiter = waiter->next)
        await_answer(core, &waiter->asker, run);
    if (record.id == STEP_BATCH) {
        struct ending ending = ending_of_script(step, &record);
        /* With its node gone from the settings, run_check_nodes decides. */
        bool ends_job = !run_has_ended(run) && allocation->shares[allocation->lead].node;
        bool was_unfit = step->cause == END_CAUSE_NODE_FAIL && !record.stop_cause;
        step_destroy(core, step);
        if (ends_job && was_unfit)
            run_fail_on_node(core, run, job,
                             allocation->shares[allocation->lead].node->declared->name);
        else if (ends_job)
            run_end(core, run, job, ending);
        return;
    }
    announce_step(core, job, &record);
    uint32_t highest = wait_status_highest(job->derived_status, record.wait_status);
    if (highest != job->derived_status) {
        job->derived_status = highest;
        run_store(core, run, job);
    }
    step_destroy(core, step);
    steps_serve_waiting(core, allocation);
}

void part_end(struct core *core, struct part *part, const struct step_ended *report)
{
    struct live_step *step = part->step;
    struct run *run = step->allocation->run;
    const char *node = part->share->node->declared->name;
    if (report->cause == END_CAUSE_TIME_LIMIT && !has_earlier_limit(step) && !run_has_ended(run))
        run_time_out(core, run, report->end_time);
    take_report(step, report);
    census_count(core, part, report->usage, NULL, 0);
    part_detach(part);
    if (!step->running) {
        finish(core, step);
        return;
    }
    if (report->cause == END_CAUSE_OUT_OF_MEMORY && !step->record->stop_cause)
        step_stop(core, step, report->cause, 0);
    part->stored = true;
    store(core, TABLE_STEP_PARTS, part_key(step, (size_t)(part - step->parts)),
          &(struct step_part){ .node = node, .ended = report });
}

static bool must_stop_for_lost_node(const struct live_step *step)
{
    return !step->record->no_kill && !step->record->stop_cause &&
           !run_has_ended(step->allocation->run);
}

/* The lost node is cut off from srun, so another says it. */
static void tell_of_loss(struct core *core, const struct part *lost)
{
    const struct live_step *step = lost->step;
    for (const struct part *part = step->parts; part < step->parts + step->count; part++) {
        if (part == lost || !part->share || !part->share->node->registered)
            continue;
        FREED char *text = xasprintf("Node failure on %s", lost->share->node->declared->name);
        command_node(core, part->share->node, &step_notice_type,
                     &(struct step_notice){ .incarnation = part->share->node->memory->incarnation,
                                            .step = step->record->serial,
                                            .text = text });
        return;
    }
}

void part_give_up(struct core *core, struct part *part, enum end_cause cause)
{
    struct live_step *step = part->step;
    if (step->running > 1 && must_stop_for_lost_node(step))
        step_stop(core, step, cause, 0);
    else if (cause == END_CAUSE_NODE_FAIL && step->record->no_kill &&
             !run_has_ended(step->allocation->run))
        tell_of_loss(core, part);
    part_end(core, part,
             &(struct step_ended){ .job_serial = step->record->job_serial,
                                   .step = step->record->serial,
                                   .cause = cause,
                                   .end_time = wall_time(core) });
}

void step_restore(struct core *core, const struct step *record)
{
    struct run *run = run_by_serial(core, record->job_serial);
    if (record->state != JOB_STATE_RUNNING || !run || !run->allocation)
        return;
    const struct placement *placement = record->placement;
    const char **names = placement_names(core, placement);
    struct live_step *step = step_new(run->allocation, (uint32_t)placement->cpus_count);
    SCOPED_BITMAP(cores);
    for (uint32_t i = 0; i < step->count; i++) {
        struct share *share = share_find(node_find(core, names[i]), run->serial);
        if (!share)
            continue;
        struct part *part = part_attach(step, i, share);
        hwloc_bitmap_list_sscanf(cores, placement->cores[i]);
        OWNED(bitmap_destroy) hwloc_bitmap_t threads = threads_of(cores, share->node);
        if (i < record->threads_count && *record->threads[i])
            hwloc_bitmap_list_sscanf(threads, record->threads[i]);
        if (!record->overlaps) {
            part_take_cpus(part, placement->cpus[i], threads);
            part_take_devices(part, devices_placed(core, share->idle_devices, placement, i));
        }
        if (record->takes_memory)
            part_take_memory(part, placement->memory[i]);
    }
    step_set_record(core, step, record);
}

void step_part_restore(struct core *core, uint64_t key, const struct step_part *record)
{
    const struct run *run = run_by_serial(core, record->ended->job_serial);
    struct live_step *step = run ? step_by_serial(run, record->ended->step) : NULL;
    if (!step || key % MAX_NODES >= step->count)
        return;
    struct part *part = &step->parts[key % MAX_NODES];
    take_report(step, record->ended);
    part->stored = true;
    if (part->share)
        part_detach(part);
}

void steps_check_nodes(struct core *core, struct allocation *allocation, bool job_goes_on)
{
    struct live_step *step, *next;
    DL_FOREACH_SAFE (allocation->steps, step, next) {
        bool has_lost_node = false;
        for (uint32_t i = 0; i < step->count; i++)
            has_lost_node |= !step->parts[i].share && !step->parts[i].stored;
        if (has_lost_node)
            step->cause = job_goes_on ? END_CAUSE_NODE_FAIL : END_CAUSE_CANCELLED;
        if (!step->running)
            finish(core, step);
        else if (has_lost_node && must_stop_for_lost_node(step))
            step_stop(core, step, END_CAUSE_NODE_FAIL, 0);
    }
}

void steps_discard(struct core *core, struct allocation *allocation)
{
    waiters_drop(core, &allocation->waiting_steps);
    struct live_step *step, *next;
    DL_FOREACH_SAFE (allocation->steps, step, next)
        step_destroy(core, step);
}
