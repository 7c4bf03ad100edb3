#include "controller/core/diagnostics.h"

#include "controller/core/jobs/arrays.h"

int64_t diagnostics_stopwatch(const struct core *core)
{
    return core->effects.stopwatch ? core->effects.stopwatch() : 0;
}

static void count_pass(const struct core *core, struct pass_counts *counts,
                       struct pass_report report)
{
    counts->count++;
    counts->last_time = wall_time(core);
    counts->total_us += counts->last_us = (uint64_t)report.duration_us;
    counts->max_us = MAX(counts->max_us, counts->last_us);
    counts->total_depth += counts->last_depth = report.depth;
    counts->total_tried += counts->last_tried = report.tried;
    counts->total_queue += counts->last_queue = core->ticket_count;
    counts->total_table += counts->last_table = report.table_size;
}

void diagnostics_count_pass(struct core *core, struct pass_report report)
{
    struct work_counts *counts = core->effects.counts;
    if (!counts)
        return;
    count_pass(core, &counts->main, report);
    histogram_add(&counts->totals.passes, HISTOGRAM_LATENCY, report.duration_us);
}

void diagnostics_count_backfill(struct core *core, struct pass_report report)
{
    struct work_counts *counts = core->effects.counts;
    if (!counts)
        return;
    count_pass(core, &counts->backfill, report);
    histogram_add(&counts->totals.backfills, HISTOGRAM_LATENCY, report.duration_us);
}

void diagnostics_count_backfilled(struct core *core, uint32_t components)
{
    struct work_counts *counts = core->effects.counts;
    if (!counts)
        return;
    counts->jobs.backfilled += MAX(components, 1);
    counts->all_backfilled += MAX(components, 1);
    counts->backfilled_components += components;
}

static void count_change(struct job_counts *counts, const struct job *job, enum job_state earlier)
{
    switch (job->state) {
    case JOB_STATE_RUNNING:
        counts->started += earlier == JOB_STATE_PENDING;
        break;
    case JOB_STATE_COMPLETED:
    case JOB_STATE_FAILED:
    case JOB_STATE_TIMEOUT:
    case JOB_STATE_OUT_OF_MEMORY:
        ++*(job->reason == JOB_REASON_LAUNCH_FAILURE ? &counts->failed : &counts->completed);
        break;
    case JOB_STATE_CANCELLED:
        counts->cancelled += array_task_count(job);
        break;
    case JOB_STATE_NODE_FAIL:
    case JOB_STATE_DEADLINE:
        counts->failed += array_task_count(job);
        break;
    default:
        break;
    }
}

static void total_change(struct work_totals *totals, const struct job *job, enum job_state earlier)
{
    if (job->state == JOB_STATE_RUNNING && earlier != JOB_STATE_PENDING)
        return;
    totals->entered[job->state] += array_task_count(job);
    if (job->state == JOB_STATE_RUNNING)
        histogram_add(&totals->waits, HISTOGRAM_WAIT,
                      (job->start_time - MAX(job->eligible_time, job->submit_time)) * 1000000);
}

static bool has_resources(enum job_state state)
{
    return state == JOB_STATE_RUNNING || state == JOB_STATE_SUSPENDED;
}

void diagnostics_follow(struct core *core, const struct run *run, const struct job *job)
{
    enum job_state earlier = run->record ? run->state : JOB_STATE_PENDING;
    core->running_count += (uint64_t)(has_resources(job->state) - has_resources(earlier));
    struct work_counts *counts = core->effects.counts;
    if (!counts || !core->now.wall_us)
        return;
    if (!run->record && !job->first_serial) {
        counts->jobs.submitted += array_task_count(job);
        counts->totals.submitted += array_task_count(job);
    }
    if (job->state != earlier) {
        count_change(&counts->jobs, job, earlier);
        total_change(&counts->totals, job, earlier);
    }
}

struct job_census core_census(const struct core *core)
{
    return (struct job_census){ core->job_count - core->running_count, core->running_count };
}
