#include "controller/core/jobs/awaiting.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/waiters.h"
#include "schemas/values/job_name.h"

bool await_is_met(const struct job_await *await, const struct run *run)
{
    if (await->until == JOB_MILESTONE_STARTED)
        return run_has_ended(run) || (run->state != JOB_STATE_PENDING && !run->site_stage);
    return await->holder ? run_has_ended(run) : run_is_over(run);
}

static void send_outcome(struct core *core, const struct asker *asker, const struct run *run,
                         const struct array *array)
{
    SCRATCH_SCOPE(core);
    struct job *job = run_show(core, run);
    *job = job_as_it_fares(job);
    answer(core, asker, &job_outcome_type,
           &(struct job_outcome){
               .job = job,
               .wait_status = array ? array_outcome(array) : job_outcome_status(job),
               .cluster = job->runs_on ? job->runs_on : core->settings->cluster_name });
}

void await_answer(struct core *core, const struct asker *asker, const struct run *run)
{
    send_outcome(core, asker, run, NULL);
}

const struct run *array_spokesman(struct core *core, const struct array *array)
{
    const struct run *run = run_by_id(core, array->id);
    return run ? run : array->tasks ? array->tasks->run : array->bundles->run;
}

void await_answer_array(struct core *core, const struct asker *asker, const struct array *array)
{
    send_outcome(core, asker, array_spokesman(core, array), array);
}

void awaiting_review(struct core *core, struct run *run)
{
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (run->annex->waiters, waiter, next) {
        if (!await_is_met(waiter->body, run))
            continue;
        await_answer(core, &waiter->asker, run);
        waiter_drop(core, waiter);
    }
    struct array *array = run->member ? run->member->array : NULL;
    if (!array || !run_is_over(run))
        return;
    DL_FOREACH_SAFE (array->waiters, waiter, next) {
        const struct job_await *await = waiter->body;
        if (await->has_task && array_find_task(core, array, await->task) == run)
            await_answer(core, &waiter->asker, run);
        else if (!array->unfinished)
            await_answer_array(core, &waiter->asker, array);
        else
            continue;
        waiter_drop(core, waiter);
    }
}
