#include "controller/core/jobs/deadlines.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/priority/priority.h"
#include "controller/core/timeline/timeline.h"
#include "schemas/values/job_times.h"

#include <assert.h>
#include <sys/wait.h>

enum {
    HOLDER_PATIENCE_SECONDS = 120,
    /* A warning that came sooner would kill the job before it had set up its handler. */
    EARLIEST_WARNING_SECONDS = 10,
    /* For a node that has come back to report what ended while it was away. */
    CATCH_UP_SECONDS = 10,
    RETRY_SECONDS = 2,
};

struct holder_watch {
    struct timer timer; /* on the monotonic clock */
    struct run *run;
};

static struct run *run_of(struct timer *timer)
{
    return CONTAINER_OF(timer, struct run, timer);
}

static void reconsider(struct core *core, struct timer *timer)
{
    run_reconsider(core, run_of(timer));
}

uint32_t job_least_time(const struct job *job)
{
    const struct job_spec *spec = job->spec;
    bool is_lower = spec->time_min && (!spec->time_limit || spec->time_min < spec->time_limit);
    return is_lower ? spec->time_min : spec->time_limit;
}

uint32_t job_shortest_limit(const struct partition *partition, const struct job *job)
{
    if (job_least_time(job))
        return job_least_time(job);
    return partition->default_time ? partition->default_time : partition->max_time;
}

int64_t job_latest_start(const struct job *job)
{
    uint32_t minutes = job_least_time(job);
    return job->spec->deadline - (minutes && minutes != INFINITE32 ? (int64_t)minutes : 1) * 60;
}

void job_fit_time_limit(const struct partition *partition, struct job *job)
{
    int64_t limit = job->time_limit;
    if (job->spec->time_min && !job->time_waived)
        limit = MIN(MAX(limit, job_least_time(job)), partition->max_time);
    if (job->spec->deadline)
        limit = MIN(limit, MAX((job->spec->deadline - job->start_time) / 60, 1));
    job->time_limit = (uint32_t)limit;
}

static void miss_deadline(struct core *core, struct timer *timer)
{
    struct run *run = run_of(timer);
    run_end(core, run, run_load(core, run),
            (struct ending){ .state = JOB_STATE_DEADLINE,
                             .reason = JOB_REASON_DEADLINE,
                             .wait_status = W_EXITCODE(1, 0) });
}

static void set_for_pending(struct core *core, struct run *run, const struct job *job)
{
    int64_t too_late = job->spec->deadline ? job_latest_start(job) + 1 : INT64_MAX;
    int64_t turn = priority_turning_time(core, run, job);
    if (job->spec->begin > wall_time(core))
        turn = job->spec->begin;
    if (turn < too_late)
        timer_set(&core->calendar, &run->timer, SECONDS(turn), reconsider);
    else if (job->spec->deadline)
        timer_set(&core->calendar, &run->timer, SECONDS(too_late), miss_deadline);
}

static void forget(struct core *core, struct timer *timer)
{
    run_forget(core, run_of(timer));
}

static void ring_again(struct core *core, struct timer *timer)
{
    timer_set(&core->calendar, timer, core->now.wall_us + SECONDS(RETRY_SECONDS), timer->ring);
}

static void warn(struct core *core, struct timer *timer)
{
    struct run *run = run_of(timer);
    if (!run_is_reachable(run) && wall_time(core) < run->allocation->end_time) {
        ring_again(core, timer);
        return;
    }
    struct job *job = run_load(core, run);
    job->warned = true;
    run_store(core, run, job);
    run_send_signal(core, run, job->spec->warn_batch ? SIGNAL_SCOPE_BATCH : SIGNAL_SCOPE_STEPS,
                    job->spec->warn_signal);
}

/* While its first node is out of touch, a job may have ended in time without our knowing. Its
 * supervisors enforce the limit too, so nothing is lost by waiting to hear. */
static void reach_limit(struct core *core, struct timer *timer)
{
    struct run *run = run_of(timer);
    const struct live_node *node = allocation_first_share(run->allocation)->node;
    if (!run_is_reachable(run) ||
        core->now.monotonic_us < node->registered_us + SECONDS(CATCH_UP_SECONDS))
        ring_again(core, timer);
    else
        run_time_out(core, run, wall_time(core));
}

static void lose_holder(struct core *core, struct timer *timer)
{
    struct run *run = CONTAINER_OF(timer, struct holder_watch, timer)->run;
    note(core, "job %u is ended: nothing has been heard from its srun or salloc for %d seconds",
         run->id, HOLDER_PATIENCE_SECONDS);
    bool has_started = run->state != JOB_STATE_PENDING;
    run_end(core, run, run_load(core, run),
            (struct ending){ .state = has_started ? JOB_STATE_TIMEOUT : JOB_STATE_CANCELLED,
                             .reason = JOB_REASON_INACTIVE_LIMIT,
                             .abandoned = true });
}

void deadlines_holder_seen(struct core *core, struct run *run)
{
    if (run->annex->holder)
        timer_set(&core->timeouts, &run->annex->holder->timer,
                  core->now.monotonic_us + SECONDS(HOLDER_PATIENCE_SECONDS), lose_holder);
}

static void watch_holder(struct core *core, struct run *run, bool has_holder)
{
    if (has_holder && !run->annex->holder) {
        run_annex(run)->holder = xcalloc(1, sizeof *run->annex->holder);
        run->annex->holder->run = run;
        deadlines_holder_seen(core, run);
    } else if (!has_holder && run->annex->holder) {
        timer_cancel(&core->timeouts, &run->annex->holder->timer);
        free(run->annex->holder);
        run_annex(run)->holder = NULL;
    }
}

static int64_t with_cutoff(const struct job *job, int64_t end)
{
    return job->cutoff_time && (!end || job->cutoff_time < end) ? job->cutoff_time : end;
}

int64_t job_warning_time(const struct job *job)
{
    int64_t end = with_cutoff(job, job->end_time);
    if (!job->spec->warn_signal || !end)
        return 0;
    return MAX(end - job->spec->warn_seconds, job->start_time + EARLIEST_WARNING_SECONDS);
}

uint32_t job_over_time(struct core *core, const struct job *job)
{
    const struct live_partition *partition = partition_find(core, job->partition);
    return partition && partition->declared->has_over_time ? partition->declared->over_time
                                                           : core->settings->over_time_limit;
}

void deadlines_set(struct core *core, struct run *run, const struct job *job)
{
    struct timers *calendar = &core->calendar;
    timer_cancel(calendar, &run->timer);
    watch_holder(core, run,
                 job->spec->kind == JOB_KIND_INTERACTIVE && !job->het_offset &&
                     !run_has_ended(run) && !(job->is_copy && job->state == JOB_STATE_PENDING));
    assert(run->allocation ||
           (job->state != JOB_STATE_RUNNING && job->state != JOB_STATE_SUSPENDED));
    if (run->allocation && !job->pause_order) /* pauses_review foresees the end of those */
        timeline_set_end(core, run->allocation,
                         job->state == JOB_STATE_SUSPENDED ? 0 : with_cutoff(job, job->end_time));
    if (job->state == JOB_STATE_PENDING) {
        set_for_pending(core, run, job);
    } else if (job->state == JOB_STATE_RUNNING) {
        int64_t end = with_cutoff(job, job_final_time(job->end_time, job_over_time(core, job)));
        run->allocation->end_time = end;
        if (!job->warned && job_warning_time(job))
            timer_set(calendar, &run->timer, SECONDS(job_warning_time(job)), warn);
        else if (end)
            timer_set(calendar, &run->timer, SECONDS(end), reach_limit);
    } else if (job->state == JOB_STATE_SUSPENDED) {
        run->allocation->end_time = 0;
    } else if (run->is_settled && core->settings->min_job_age) {
        /* An end that is learned late is shown for as long as any other. */
        int64_t since = MAX(job->end_time, wall_time(core));
        timer_set(calendar, &run->timer, SECONDS(since + core->settings->min_job_age), forget);
    }
}

void deadlines_clear(struct core *core, struct run *run)
{
    timer_cancel(&core->calendar, &run->timer);
    watch_holder(core, run, false);
}
