/* step_create and step_join. */
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/steps/creation.h"
#include "controller/core/steps/credentials.h"
#include "controller/core/steps/steps.h"
#include "controller/core/waiters.h"

static struct run *enter(struct core *core, const struct request *request,
                         const struct job_ref *ref, struct error *error)
{
    struct run *run = select_one(core, ref, error);
    if (!run || check_may_enter(core, &request->sender, run, error) < 0 ||
        check_running(run, error) < 0)
        return NULL;
    return run;
}

/* Each piece's credential describes each component, and all go into one reply. */
static int check_reply_size(struct core *core, struct run *run, size_t pieces, struct error *error)
{
    size_t size = run->record_size;
    for (uint32_t offset = 0; pieces && offset < run->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        size += component ? component->record_size : 0;
    }
    if (size * pieces > MAX_MESSAGE)
        return fail(error, ERROR_CODE_INVALID,
                    "the options of job %u are too long for a step of %zu pieces; shorten them",
                    run->id, pieces);
    return 0;
}

int handle_step_create(struct core *core, const struct request *request, struct error *error)
{
    const struct step_create *create = request->body;
    if (waiter_repeated(core, request))
        return 0;
    if (!create->step == !create->pieces_count)
        return fail(error, ERROR_CODE_INVALID, "step_create needs either a step or pieces");
    struct run *run = enter(core, request, &(struct job_ref){ .id = create->job_id }, error);
    if (!run || check_reply_size(core, run, create->pieces_count, error) < 0)
        return -1;
    return step_create_or_wait(core, run, request, error);
}

int handle_step_join(struct core *core, const struct request *request, struct error *error)
{
    const struct step_join *join = request->body;
    if (join->purpose == PURPOSE_LAUNCH)
        return fail(error, ERROR_CODE_INVALID, "a credential to launch comes from step_create");
    if (join->purpose == PURPOSE_ADOPT)
        return fail(error, ERROR_CODE_INVALID, "a session is adopted by session_admit");
    struct run *run = enter(core, request, join->job, error);
    if (!run)
        return -1;
    const struct live_step *step = join->job->has_step ? step_by_id(run, join->job->step_id) : NULL;
    if (!step && (join->job->has_step || join->purpose == PURPOSE_ATTACH))
        return fail(error, ERROR_CODE_JOB_ID, "job %u has no such step running; see squeue -s",
                    run->id);
    struct credential credential = {
        .serial = take_serial(core),
        .purpose = join->purpose,
        .job = run_load(core, run),
        .step = step ? step->record : NULL,
    };
    struct placement nodes = {
        .nodes = (step ? step->record->placement : credential.job->placement)->nodes
    };
    struct step copy = { .serial = credential.serial,
                         .job_serial = run->serial,
                         .job_id = run->id,
                         .node_count = step ? step->count : credential.job->node_count,
                         .placement = &nodes };
    if (join->purpose == PURPOSE_COPY) {
        credential.step = &copy;
        credential.command_hash = join->command_hash;
    }
    answer(core, &request->asker, &step_granted_type,
           &(struct step_granted){ .grant = issue_credential(core, credential) });
    return 0;
}
