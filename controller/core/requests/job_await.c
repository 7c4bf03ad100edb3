#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/awaiting.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/steps/steps.h"
#include "controller/core/waiters.h"

/* A door repeats an open wait several times within this. */
enum { FORGET_SECONDS = 90 };

static void forget(struct core *core, struct timer *timer)
{
    waiter_drop(core, CONTAINER_OF(timer, struct waiter, timer));
}

static int park(struct core *core, struct waiter **list, const struct request *request,
                struct error *error)
{
    return waiter_park(core, list, request, SECONDS(FORGET_SECONDS), forget, error);
}

int handle_job_await(struct core *core, const struct request *request, struct error *error)
{
    const struct job_await *await = request->body;
    struct waiter *earlier = waiter_repeated(core, request);
    if (earlier)
        waiter_drop(core, earlier);

    struct array *array = array_find(core, await->job_id);
    const struct run *owned = array ? array_spokesman(core, array) : run_by_id(core, await->job_id);
    if (owned && !may_see(core, &request->sender, owned))
        return fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", await->job_id);

    if (await->has_task) {
        const struct run *task = array_find_task(core, array, await->task);
        if (!task)
            return fail(error, ERROR_CODE_JOB_ID, "there is no job %u_%u in the queue",
                        await->job_id, await->task);
        if (!may_see(core, &request->sender, task))
            return fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", await->job_id);
        if (!run_is_over(task))
            return park(core, &array->waiters, request, error);
        await_answer(core, &request->asker, task);
        return 0;
    }
    if (array && await->until == JOB_MILESTONE_ENDED && !await->step) {
        if (array->unfinished)
            return park(core, &array->waiters, request, error);
        await_answer_array(core, &request->asker, array);
        return 0;
    }

    struct run *run = select_one(core, &(struct job_ref){ .id = await->job_id }, error);
    if (!run || (await->holder && check_may_manage(core, &request->sender, run, error) < 0))
        return -1;
    if (await->holder)
        deadlines_holder_seen(core, run);
    struct live_step *step = await->step ? step_by_serial(run, await->step) : NULL;
    if (step)
        return park(core, &step->waiters, request, error);
    if (!await->step && !await_is_met(await, run))
        return park(core, &run_annex(run)->waiters, request, error);
    await_answer(core, &request->asker, run);
    return 0;
}
