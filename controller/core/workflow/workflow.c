#include "controller/core/workflow/workflow.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/rights.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/licenses.h"
#include "controller/core/workflow/mail.h"
#include "controller/core/workflow/namesakes.h"
#include "controller/core/workflow/pairs.h"
#include "controller/core/workflow/resolution.h"
#include "controller/core/workflow/tallies.h"
#include "schemas/values/timestamp.h"

static int check_time_min(const struct job_spec *spec, struct error *error)
{
    if (spec->time_limit && spec->time_min > spec->time_limit)
        return fail(error, ERROR_CODE_TIME_MIN, "it is %u minutes, and the time limit is %u",
                    spec->time_min, spec->time_limit);
    return 0;
}

static int check_deadline(struct core *core, const struct job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (spec->deadline < 0 || spec->deadline > END_OF_YEAR_9999)
        return fail(error, ERROR_CODE_INVALID, "the deadline must be between 1970 and 9999");
    if (!spec->deadline || job_latest_start(job) >= MAX(wall_time(core), spec->begin))
        return 0;
    SCOPED_BUFFER(deadline);
    timestamp_format_standard(spec->deadline, &deadline);
    return fail(error, ERROR_CODE_TIME_LIMIT,
                "the job could not end by its deadline, %s; give a later one, or a shorter --time "
                "or --time-min",
                buffer_text(&deadline));
}

int workflow_admit(struct core *core, struct applicant *applicant, struct job *job,
                   struct error *error)
{
    if (check_time_min(job->spec, error) < 0 || check_deadline(core, job, error) < 0 ||
        dependencies_resolve(core, job, error) < 0)
        return -1;
    /* Scripts are passed around with placeholders for the address, and run all the same. */
    struct error cause;
    if (mail_settle_address(core, job, &cause) < 0)
        applicant_warn(applicant,
                       arena_printf(&core->scratch, "no mail will be sent: %s", cause.message));
    return 0;
}

int workflow_readmit(struct core *core, const struct sender *sender, const struct job_spec *earlier,
                     const char *tasks, struct job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (spec->deadline != earlier->deadline && !is_operator(sender))
        return fail(error, ERROR_CODE_DENIED, "only an operator may change a job's deadline");
    if ((spec->time_min != earlier->time_min && check_time_min(spec, error) < 0) ||
        (spec->deadline != earlier->deadline && check_deadline(core, job, error) < 0))
        return -1;
    if (spec->dependency != earlier->dependency &&
        (dependencies_resolve(core, job, error) < 0 || check_no_cycle(core, job, tasks, error) < 0))
        return -1;
    if (spec->mail_user != earlier->mail_user || spec->mail_types != earlier->mail_types)
        return mail_settle_address(core, job, error);
    return 0;
}

void workflow_derive(struct core *core, struct run *run, const struct job *job)
{
    namesakes_update(core, run, job);
    dependencies_update(core, run, job);
    licenses_update(core, run, job);
    mail_update(core, run, job);
}

void workflow_notice(struct core *core, struct run *run, const struct job *job,
                     enum job_state earlier_state, bool was_settled)
{
    bool has_left_queue = earlier_state == JOB_STATE_PENDING && job->state != JOB_STATE_PENDING;
    bool has_settled = run->is_settled && !was_settled;
    if (run->superseded)
        return;
    if (job->state == JOB_STATE_TIMEOUT && earlier_state != JOB_STATE_TIMEOUT &&
        job->reason == JOB_REASON_TIME_LIMIT)
        mail_about(core, job, MAIL_TYPE_TIME_LIMIT);
    if (job->is_copy) /* the rest is for its origin */
        return;
    struct job fared;
    if (job->remote_state) {
        fared = job_as_it_fares(job);
        job = &fared;
    }
    if (has_left_queue && !job_state_has_ended(job->state))
        mail_about_start(core, job, run->member && tally_start(core, job));
    if (has_settled && run->member) {
        tally_end(core, job);
        pairs_notice(core, job);
    }
    if (has_settled)
        mail_about_end(core, job, run->member && !run->member->array->unfinished);
    if (has_left_queue || has_settled) {
        fates_notice(core, run, job);
        inquiries_notice(core, job);
    }
}

void workflow_forget(struct core *core, struct run *run)
{
    dependencies_forget(core, run);
    namesakes_leave(core, run);
    licenses_give_back(core, run);
    mail_forget(core, run);
}
