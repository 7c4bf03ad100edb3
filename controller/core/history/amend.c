/* history_amend, once the store has found the jobs. */
#include "controller/core/accounts/charging.h"
#include "controller/core/burdens.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"

static void replace(const char **text, const char *with)
{
    if (with)
        *text = *with ? with : NULL;
}

static void edit(struct core *core, struct job *job, const struct history_amend *amend)
{
    struct job_spec *spec = job_edit_spec(core, job);
    replace(&spec->comment, amend->comment);
    replace(&spec->wckey, amend->wckey);
    replace(&job->admin_comment, amend->admin_comment);
    replace(&job->system_comment, amend->system_comment);
    if (amend->wckey)
        job->wckey_id = wckey_id_of(core, spec->wckey, job->user);
    if (amend->sets_status)
        job->derived_status = amend->derived_status;
}

/* The query finds the jobs that meet its window, and only those wholly inside are meant. */
static bool lies_within(const struct job *job, const struct history_query *query)
{
    return job->start_time >= query->since &&
           (!query->until || (job_state_has_ended(job->state) && job->end_time <= query->until));
}

/* What the core holds is newer than what was read. A row that was open then, and has left the core
 * since, is stale, and is left alone. */
static bool amend_job(struct core *core, struct job job, const struct history_amend *amend)
{
    SCRATCH_SCOPE(core);
    struct run *run = run_by_serial(core, job.serial);
    if (!run && (!job_state_has_ended(job.state) || job.completing))
        return false;
    if (!lies_within(&job, amend->query))
        return false;
    if (amend->dry_run)
        return true;
    struct job *newest = run ? run_load(core, run) : &job;
    edit(core, newest, amend);
    struct error ignored;
    if (run && !text_is_empty(amend->comment) && check_job_size(core, newest, &ignored) < 0)
        return false;
    if (run)
        run_store(core, run, newest);
    else
        store(core, TABLE_JOBS, job.serial, newest);
    return true;
}

int handle_history_amend(struct core *core, const struct request *request, struct error *error)
{
    const struct history_amend *amend = request->body;
    if (check_speaks_for_user(core, &request->sender, error) < 0)
        return -1;
    if ((amend->admin_comment || amend->system_comment || amend->wckey) &&
        !is_operator(&request->sender))
        return fail(error, ERROR_CODE_DENIED,
                    "only an operator may set that; you may set the Comment and DerivedExitCode of "
                    "your jobs");
    FREED struct job *done = xcalloc(amend->jobs_count + 1, sizeof *done);
    struct history_amended reply = { .jobs = done, .next = amend->query->after };
    for (const struct job *job = amend->jobs; job < amend->jobs + amend->jobs_count; job++)
        if (amend_job(core, *job, amend))
            done[reply.jobs_count++] =
                (struct job){ .id = job->id, .submit_time = job->submit_time };
    answer(core, &request->asker, &history_amended_type, &reply);
    return 0;
}
