/* job_suspend, job_notify, job_top and step_update. */
#include "controller/core/accounts/accounts.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/suspension.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/steps/steps.h"
#include "schemas/base/text.h"

static int check_suspend(struct core *core, const struct target *target, struct error *error)
{
    const struct run *run = target->run;
    bool resumes = ((const struct job_suspend *)target->request->body)->resume;
    if (!oversees(core, &target->request->sender, run))
        return fail(error, ERROR_CODE_DENIED, "job %u is not in an account that you coordinate",
                    run->id);
    if (check_running(run, error) < 0)
        return -1;
    if (resumes && run->state != JOB_STATE_SUSPENDED)
        return fail(error, ERROR_CODE_JOB_NOT_SUSPENDED, "job %u is running", run->id);
    if (run->site_stage)
        return fail(error, ERROR_CODE_JOB_NOT_RUNNING, "job %u is in its prolog", run->id);
    if (resumes && target->job->pause_order)
        return fail(error, ERROR_CODE_JOB_NOT_SUSPENDED,
                    "job %u makes way for another, and resumes by itself", run->id);
    if (!resumes && run->state != JOB_STATE_RUNNING && !target->job->pause_order)
        return fail(error, ERROR_CODE_JOB_NOT_RUNNING, "job %u is suspended already", run->id);
    return 0;
}

static void suspend_or_resume(struct core *core, const struct target *target)
{
    if (target->run->state == JOB_STATE_SUSPENDED && !target->job->pause_order) {
        run_resume(core, target->run, target->job);
        return;
    }
    if (target->job->pause_order) /* it is now the operator's to resume */
        suspension_end(core, target->run, target->job);
    run_suspend(core, target->run, target->job);
}

int handle_job_suspend(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { .prepare = check_suspend, .commit = suspend_or_resume };
    const struct account_user *user = account_user_of(core, request->sender.uid);
    if (!is_operator(&request->sender) && !(user && user->coordinates_count))
        return fail(error, ERROR_CODE_DENIED,
                    "only an operator or a coordinator may suspend and resume jobs");
    return change_jobs(core, request, ((const struct job_suspend *)request->body)->filter, &change,
                       error);
}

static int check_notify(struct core *core, const struct target *target, struct error *error)
{
    struct run *run = target->run;
    if (check_running(run, error) < 0)
        return -1;
    if (!run->allocation->steps)
        return fail(error, ERROR_CODE_INVALID, "job %u runs no script or step that could be told",
                    run->id);
    if (!run_is_reachable(run))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "the first node of job %u is out of touch; try again later", run->id);
    return 0;
}

/* The script's standard error is most likely its steps' too. */
static void notify(struct core *core, const struct target *target)
{
    const char *text = ((const struct job_notify *)target->request->body)->text;
    const struct live_step *script = step_by_id(target->run, STEP_BATCH);
    for (const struct live_step *step = target->run->allocation->steps; step; step = step->next) {
        const struct share *share = step->parts[0].share;
        if (share && (!script || step == script))
            command_node(core, share->node, &step_notice_type,
                         &(struct step_notice){ .incarnation = share->node->memory->incarnation,
                                                .step = step->record->serial,
                                                .text = text });
    }
}

int handle_job_notify(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { .prepare = check_notify, .commit = notify };
    return change_jobs(core, request, ((const struct job_notify *)request->body)->filter, &change,
                       error);
}

static int check_top(struct core *core, const struct target *target, struct error *error)
{
    if (target->run->state != JOB_STATE_PENDING)
        return fail(error, ERROR_CODE_JOB_STARTED, "job %u is not in the queue", target->run->id);
    if (target->job->spec->hold)
        return fail(error, ERROR_CODE_INVALID, "job %u is held; release it first", target->run->id);
    return 0;
}

static bool is_rival(const struct job *a, const struct job *b)
{
    return text_equal(a->partition, b->partition) &&
           text_equal(a->spec->account, b->spec->account) && text_equal(a->spec->qos, b->spec->qos);
}

/* By its nice, so that it goes on gaining with age; or else by its fixed priority. */
static void shift_priority(struct core *core, struct run *run, struct job *job, int64_t points)
{
    struct job_spec *spec = job_edit_spec(core, job);
    if (spec->priority)
        spec->priority = (uint32_t)MIN(MAX(spec->priority + points, 1), INFINITE32 - 1);
    else
        spec->nice = (int32_t)MIN(MAX(spec->nice - points, -MAX_NICE), MAX_NICE);
    run_store(core, run, job);
    announce_job(core, job, "priority");
}

/* It takes the highest priority among them, and they each lose one, so that its owner's first job
 * is no further ahead of other users' than before. */
static void put_on_top(struct core *core, const struct target *target)
{
    int64_t own = priority_points(core, target->run, target->job), highest = own;
    for (size_t i = 0; i < core->slot_count; i++) {
        SCRATCH_SCOPE(core);
        struct run *run = core->slots[i].run;
        if (!run || run == target->run || run->uid != target->run->uid ||
            run->state != JOB_STATE_PENDING)
            continue;
        struct job *job = run_load(core, run);
        if (job->spec->hold || !is_rival(job, target->job))
            continue;
        int64_t points = priority_points(core, run, job);
        highest = MAX(highest, points);
        if (points >= own)
            shift_priority(core, run, job, -1);
    }
    shift_priority(core, target->run, target->job, highest - own);
}

int handle_job_top(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { check_top, put_on_top, .keeps_tasks_together = true };
    const struct job_filter *filter = ((const struct job_top *)request->body)->filter;
    if (!filter->jobs_count)
        return fail(error, ERROR_CODE_JOB_ID, "name the jobs that are to go first");
    return change_jobs(core, request, filter, &change, error);
}

static bool is_meant(const struct target *target, const struct live_step *step)
{
    const struct job_ref *ref = target->ref;
    return step->record->id != STEP_BATCH &&
           (!ref || !ref->has_step || ref->step_id == step->record->id);
}

/* A step without a limit has its job's, to which a change is added. */
static int64_t new_limit(const struct target *target, const struct live_step *step)
{
    const struct step_update *update = target->request->body;
    int64_t present = step->record->time_limit ? step->record->time_limit : target->job->time_limit;
    if (!update->time_change)
        return update->time_limit ? update->time_limit : INFINITE32;
    return present == INFINITE32 ? 0 : present + update->time_change;
}

static int check_retime(struct core *core, const struct target *target, struct error *error)
{
    if (check_running(target->run, error) < 0)
        return -1;
    size_t meant = 0;
    for (const struct live_step *step = target->run->allocation->steps; step; step = step->next) {
        if (!is_meant(target, step))
            continue;
        meant++;
        if (new_limit(target, step) < 1 || new_limit(target, step) > INFINITE32)
            return fail(error, ERROR_CODE_TIME_LIMIT,
                        "step %u.%u has no limit to add to, or would have less than a minute",
                        target->run->id, step->record->id);
    }
    if (!meant)
        return fail(error, ERROR_CODE_JOB_ID, "job %u has no such step running; see squeue -s",
                    target->run->id);
    return 0;
}

static void retime(struct core *core, const struct target *target)
{
    for (struct live_step *step = target->run->allocation->steps; step; step = step->next) {
        if (!is_meant(target, step))
            continue;
        int64_t limit = new_limit(target, step);
        step->record->time_limit = limit == INFINITE32 ? 0 : (uint32_t)limit;
        step->record->retimed = true;
        store(core, TABLE_STEPS, step->record->serial, step->record);
        step_review_timer(core, step);
        for (uint32_t i = 0; i < step->count; i++)
            part_send_time_limit(core, &step->parts[i]);
    }
}

int handle_step_update(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { .prepare = check_retime, .commit = retime };
    return change_jobs(core, request, ((const struct step_update *)request->body)->filter, &change,
                       error);
}
