#include "controller/core/workflow/pairs.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/workflow/dependencies.h"

/* Some tasks of the array that is waited for have ended alike. */
struct news {
    uint64_t fate;
    const char *tasks;
    bool succeeded;
};

bool dependency_is_paired(const struct dependency *dependency, const struct job *job)
{
    return dependency->kind == DEPENDENCY_KIND_AFTER_CORR && dependency->fate &&
           dependency->is_array && !dependency->has_task && job->array_job_id;
}

void pairs_enrol(struct live_fate *fate, uint32_t array_id)
{
    for (size_t i = fate->partner_count; i-- > 0;)
        if (fate->partners[i] == array_id)
            return;
    APPEND(fate->partners, fate->partner_count, array_id);
}

/* Returns whether the news concerns the job. */
static bool decide(struct core *core, const struct news *news, struct job *job)
{
    struct dependency *left = SCRATCH_NEW(core, struct dependency, job->dependencies_count);
    size_t count = 0;
    bool concerns = false;
    for (size_t i = 0; i < job->dependencies_count; i++) {
        struct dependency dependency = job->dependencies[i];
        if (dependency.fate == news->fate && dependency_is_paired(&dependency, job)) {
            concerns = true;
            if (news->succeeded)
                continue;
            dependency.fate = 0;
        }
        left[count++] = dependency;
    }
    job->dependencies = left;
    job->dependencies_count = count;
    if (!count || (news->succeeded && job->any_dependency))
        dependencies_clear(core, job);
    return concerns;
}

static void tell_run(struct core *core, const struct news *news, const struct ranges *tasks,
                     struct run *run)
{
    SCRATCH_SCOPE(core);
    struct job *job = run_load(core, run);
    SCOPED_RANGES(own);
    SCOPED_RANGES(paired);
    array_tasks_of(job, &own);
    ranges_extract(&own, tasks, &paired);
    if (!paired.count || !decide(core, news, job))
        return;
    if (job->array_pending)
        run = array_split(core, run, &paired, job);
    if (run)
        run_store(core, run, job);
}

static void tell_array(struct core *core, const struct news *news, uint32_t array_id)
{
    SCOPED_RANGES(tasks);
    FREED uint64_t *serials = NULL;
    size_t count = 0;
    struct error error;
    const struct job_ref ref = { .id = array_id, .tasks = news->tasks };
    if (ranges_parse(news->tasks, MAX_ARRAY_SIZE, &tasks, &error) < 0 ||
        select_named(core, &ref, &serials, &count, &error) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        struct run *run = run_by_serial(core, serials[i]);
        if (run && run->annex->wait)
            tell_run(core, news, &tasks, run);
    }
}

static const char *tasks_text(struct core *core, const struct job *job)
{
    return job->array_pending ? job->array_pending
                              : arena_printf(&core->scratch, "%u", job->array_task_id);
}

void pairs_notice(struct core *core, const struct job *job)
{
    const struct live_fate *fate = fate_of_whole(core, job->array_job_id);
    for (size_t i = 0; fate && i < fate->partner_count; i++)
        tell_array(core,
                   &(struct news){ fate->record.serial, tasks_text(core, job),
                                   job->state == JOB_STATE_COMPLETED },
                   fate->partners[i]);
}

static void catch_up(struct core *core, const struct job *job, const struct dependency *dependency,
                     bool succeeded)
{
    FREED uint64_t *serials = NULL;
    size_t count = 0;
    struct error error;
    const struct job_ref ref = { .id = dependency->job_id, .tasks = tasks_text(core, job) };
    if (select_named(core, &ref, &serials, &count, &error) < 0)
        return;
    SCOPED_BUFFER(tasks);
    for (size_t i = 0; i < count; i++) {
        SCRATCH_SCOPE(core);
        const struct run *run = run_by_serial(core, serials[i]);
        enum job_state state =
            run->state == JOB_STATE_REVOKED ? run_load(core, run)->remote_state : run->state;
        if (!run->is_settled || (state == JOB_STATE_COMPLETED) != succeeded)
            continue;
        buffer_add_text(&tasks, tasks.size ? "," : "");
        if (run->member->is_bundle)
            buffer_add_text(&tasks, run_load(core, run)->array_pending);
        else
            buffer_add_number(&tasks, run->member->task);
    }
    if (tasks.size)
        tell_array(core, &(struct news){ dependency->fate, buffer_text(&tasks), succeeded },
                   job->array_job_id);
}

void pairs_catch_up(struct core *core, const struct run *run)
{
    if (!run->annex->wait || !run->member)
        return;
    SCRATCH_SCOPE(core);
    const struct job *job = run_load(core, run);
    for (size_t i = 0; i < job->dependencies_count; i++) {
        if (dependency_is_paired(&job->dependencies[i], job)) {
            catch_up(core, job, &job->dependencies[i], true);
            catch_up(core, job, &job->dependencies[i], false);
        }
    }
}
