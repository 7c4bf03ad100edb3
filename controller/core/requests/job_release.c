/* A client lets go of its job or step, on purpose or by dying. */
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/steps/pieces.h"
#include "controller/core/steps/steps.h"

/* The nodes enforce a time limit too, by their idea of our clock, and srun may tell of it first. */
static bool ran_out_of_time(const struct core *core, const struct job *job, uint32_t wait_status)
{
    return wait_status && job->end_time && wall_time(core) >= job->end_time - 1;
}

static int release(struct core *core, struct run *run, const struct request *request,
                   struct error *error)
{
    const struct job_release *release = request->body;
    struct job *job = run_load(core, run);
    if (job->spec->kind == JOB_KIND_BATCH)
        return fail(error, ERROR_CODE_INVALID,
                    "job %u is a batch job, which ends with its script or with scancel", run->id);
    struct ending ending = { .state = JOB_STATE_COMPLETED, .wait_status = release->wait_status };
    if (release->cancelled || run->state == JOB_STATE_PENDING) {
        ending.state = JOB_STATE_CANCELLED;
        ending.cancelled_by = request->sender.uid;
    } else if (ran_out_of_time(core, job, release->wait_status)) {
        ending = (struct ending){ .state = JOB_STATE_TIMEOUT, .reason = JOB_REASON_TIME_LIMIT };
    } else if (release->wait_status) {
        ending.state = JOB_STATE_FAILED;
        ending.reason = JOB_REASON_NON_ZERO_EXIT;
    }
    run_end(core, run, job, ending);
    return 0;
}

int handle_job_release(struct core *core, const struct request *request, struct error *error)
{
    struct run *run = run_by_id(core, ((const struct job_release *)request->body)->job_id);
    if (run && run->is_away) {
        forward_request(core, run_load(core, run)->runs_on, request);
        return 0;
    }
    if (run && !run_has_ended(run) &&
        (check_may_manage(core, &request->sender, run, error) < 0 ||
         release(core, run, request, error) < 0))
        return -1;
    acknowledge(core, &request->asker);
    return 0;
}

static void abandon(struct core *core, struct run *run, uint64_t step_serial, uint32_t uid)
{
    if (run->is_away) {
        if (!step_serial)
            siblings_stop(core, run);
        return;
    }
    struct live_step *step = step_by_serial(run, step_serial);
    if (step_serial)
        pieces_abandon(core, run, step_serial, uid);
    if (step && !step->record->whole_serial) {
        step->abandoned = true;
        step_stop(core, step, END_CAUSE_CANCELLED, uid);
    } else if (!step_serial && !run_has_ended(run)) {
        run_end(core, run, run_load(core, run),
                (struct ending){
                    .state = JOB_STATE_CANCELLED, .cancelled_by = uid, .abandoned = true });
    }
}

int handle_client_gone(struct core *core, const struct request *request, struct error *error)
{
    const struct client_gone *gone = request->body;
    struct run *run = run_by_id(core, gone->job_id);
    if (run && !run_is_over(run)) {
        if (check_may_manage(core, &request->sender, run, error) < 0)
            return -1;
        abandon(core, run, gone->step, request->sender.uid);
    }
    acknowledge(core, &request->asker);
    return 0;
}
