#include "controller/core/jobs/requeue.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/limits/limits.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/siblings/routes.h"

/* Scripts wait to see a job PENDING after they requeue it, since Slurm holds it back for minutes.
 */
enum { PAUSE_SECONDS = 3 };

/* The store drops the environment of a job soon after MinJobAge, whenever its end was learned. */
static bool is_too_old(const struct core *core, const struct job *job)
{
    uint32_t age = core->settings->min_job_age;
    return age && !job->completing && wall_time(core) > job->end_time + age;
}

static int check(struct core *core, const struct target *target, struct error *error)
{
    const struct job_requeue *asked = target->request->body;
    struct job *job = target->job;
    if (job->spec->kind != JOB_KIND_BATCH)
        return fail(error, ERROR_CODE_BATCH_ONLY, "job %u has no script to run again", job->id);
    if (job->het_offset) /* if the whole job is named, its first component has seen to this one */
        return fail(error,
                    target->ref->id == job->het_job_id && !target->ref->has_component
                        ? ERROR_CODE_JOB_DONE
                        : ERROR_CODE_INVALID,
                    "a heterogeneous job is requeued only whole, as job %u", job->het_job_id);
    if (!job->may_requeue)
        return fail(error, ERROR_CODE_REQUEUE_DISABLED,
                    "job %u may not be requeued, by --no-requeue or JobRequeue=0", job->id);
    if (job->state == JOB_STATE_PENDING)
        return fail(error, ERROR_CODE_JOB_PENDING, "job %u is in the queue already%s", job->id,
                    asked->hold ? "; scontrol hold keeps it there" : "");
    if (!run_has_ended(target->run))
        return 0;
    if (asked->incomplete)
        return fail(error, ERROR_CODE_JOB_DONE, "job %u has ended", job->id);
    if (route_check_revival(core, job, error) < 0)
        return -1;
    if (is_too_old(core, job))
        return fail(error, ERROR_CODE_JOB_FINISHED,
                    "job %u ended more than MinJobAge ago; submit it again", job->id);
    return limits_readmit(core, target->run, job, error);
}

static void carry_out(struct core *core, const struct target *target)
{
    const struct job_requeue *asked = target->request->body;
    if (!target->run->record) /* cancelled tasks that have just been split from the rest */
        run_store(core, target->run, target->job);
    bool holds =
        asked->hold || (target->run->state == JOB_STATE_SUSPENDED && !target->job->pause_order);
    run_requeue(core, target->run, target->job, (struct ending){ .state = JOB_STATE_REQUEUED },
                (struct requeue){ .hold = holds ? HOLD_USER : HOLD_NONE,
                                  .begin = holds ? 0 : wall_time(core) + PAUSE_SECONDS,
                                  .special_exit = asked->hold && asked->special_exit });
}

int handle_job_requeue(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { check, carry_out, .keeps_tasks_together = true };
    const struct job_filter *filter = ((const struct job_requeue *)request->body)->filter;
    if (!filter->jobs_count)
        return fail(error, ERROR_CODE_JOB_ID, "name the jobs to requeue");
    return change_jobs(core, request, filter, &change, error);
}
