#include "controller/core/burdens.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/users.h"
#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/rights.h"
#include "controller/core/schedule/labels.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/schedule/scheduler.h"
#include "controller/core/schedule/together.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/site/vetting.h"
#include "controller/core/steps/creation.h"
#include "controller/core/timeline/forecast.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/workflow/pairs.h"
#include "controller/core/workflow/workflow.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

static int set_owner(struct core *core, const struct request *request, struct job *job,
                     struct error *error)
{
    const struct sender *sender = &request->sender;
    const struct run_as *run_as = ((const struct job_submit *)request->body)->run_as;
    job->uid = run_as ? run_as->uid : sender->uid;
    job->gid = run_as ? run_as->gid : sender->gid;
    if ((job->uid != sender->uid || job->gid != sender->gid) &&
        !(sender->uid == 0 && is_operator(sender)))
        return fail(error, ERROR_CODE_DENIED,
                    "only root, on a login host, may submit as another user or group");
    if (check_speaks_for_user(core, sender, error) < 0)
        return -1;
    const struct identity *identity = request->identity;
    if (!identity || identity->uid != job->uid)
        return fail(error, ERROR_CODE_USER, "uid %u could not be looked up", job->uid);
    if (job->uid == UID_NOBODY || job->gid == UID_NOBODY)
        return fail(error, ERROR_CODE_USER, "no process can have the id %u", UID_NOBODY);
    if (check_speaks_for_group(core, sender, identity, error) < 0)
        return -1;
    user_learn(core, identity);
    job->user = identity->name ? identity->name : arena_printf(&core->scratch, "%u", job->uid);
    job->group = request->group_name;
    if (!job->group)
        job->group = arena_printf(&core->scratch, "%u", job->gid);
    return 0;
}

static int check_kind(const struct core *core, const struct job_submit *submit, struct error *error)
{
    if (check_script_size(core, submit->script, error) < 0)
        return -1;
    bool is_batch = submit->spec->kind == JOB_KIND_BATCH;
    if (is_batch && !submit->script.size && !submit->test_only)
        return fail(error, ERROR_CODE_INVALID, "Batch script is empty: a batch job needs one");
    if (is_batch && submit->step)
        return fail(error, ERROR_CODE_INVALID, "a batch job's steps are made by its script");
    if (!is_batch && (submit->script.size || submit->command.size))
        return fail(error, ERROR_CODE_INVALID, "only a batch job has a script and a command");
    if (submit->spec->array && (!is_batch || submit->immediate))
        return fail(error, ERROR_CODE_ARRAY, "an array must be a batch job that may wait");
    if (submit->components_count && (submit->step || submit->components_count >= MAX_COMPONENTS))
        return fail(error, ERROR_CODE_INVALID,
                    "a heterogeneous job has up to %d components, and no step until it starts",
                    MAX_COMPONENTS);
    return 0;
}

/* The job has its spec, and its place among any components. */
static int build_job(struct core *core, const struct request *request, struct applicant *applicant,
                     struct job *job, struct error *error)
{
    const struct job_submit *submit = request->body;
    if (job->het_count && job->spec->array)
        return fail(error, ERROR_CODE_ARRAY, "a heterogeneous job cannot be an array");
    if (job->het_offset && job->spec->licenses)
        return fail(error, ERROR_CODE_LICENSES, "ask for them in the first component");
    if (job->spec->kind != submit->spec->kind)
        return fail(error, ERROR_CODE_INVALID, "components must be of one kind");
    job->submit_time = wall_time(core);
    struct job_spec *spec = job_edit_spec(core, job);
    struct site_choices choices = site_choices_in(request, job->het_offset);
    struct job_spec granted = spec_as_granted(choices, &(struct job_spec){ 0 }, spec);
    job->admin_comment = choices.admin_comment;
    if (set_owner(core, request, job, error) < 0 || check_kind(core, submit, error) < 0 ||
        check_spec(spec, error) < 0 || check_job_size(core, job, error) < 0 ||
        check_priority_rights(&request->sender, &granted, spec, 0, error) < 0 ||
        (spec->array && array_parse(core, spec->array, job, error) < 0))
        return -1;
    if (!spec->name)
        spec->name = spec->kind == JOB_KIND_BATCH ? "sbatch" : "interactive";
    if (!spec->work_dir)
        spec->work_dir = request->identity->home ? request->identity->home : "/";
    if (spec->hold && !is_operator(&request->sender) && !(choices.fields & SITE_SET_HOLD))
        spec->hold = HOLD_USER;
    job->no_hydra_bootstrap = core->settings->no_hydra_bootstrap;
    job->may_requeue = spec->requeue ? spec->requeue == CHOICE_YES : core->settings->job_requeue;
    if (viability_admit(core, job, job->het_count || submit->immediate, error) < 0 ||
        workflow_admit(core, applicant, job, error) < 0)
        return -1;
    job->eligible_time = job_eligible_time(core, job);
    if (admit(core, applicant, job, error) == 0)
        return 0;
    if (submit->test_only || !job_leave_to_others(core, job, error) || !request->is_taken_elsewhere)
        return -1;
    if (job->viable_siblings & own_bit(core))
        applicant_warn(
            applicant,
            arena_printf(&core->scratch,
                         "the job is left to the other clusters, since %s cannot run it: %s",
                         core->settings->cluster_name, error->message));
    return 0;
}

/* The job, or all the components of a heterogeneous one. */
static int build_jobs(struct core *core, const struct request *request, struct applicant *applicant,
                      struct job *jobs, uint32_t count, struct error *error)
{
    const struct job_submit *submit = request->body;
    for (uint32_t i = 0; i < count; i++) {
        jobs[i] = (struct job){ .spec = i ? &submit->components[i - 1] : submit->spec,
                                .het_offset = i,
                                .het_count = count > 1 ? count : 0 };
        if (build_job(core, request, applicant, &jobs[i], error) < 0 ||
            (!jobs[i].is_unfit_here && check_batch_features(core, jobs[i].spec, error) < 0) ||
            labels_settle(core, request->identity, job_edit_spec(core, &jobs[i]), error) < 0)
            return count > 1 ? fail_within(error, "component %u", i) : -1;
    }
    return count > 1 ? together_check(core, jobs, count, error) : 0;
}

/* What is told of a start that cannot be foreseen. */
enum { A_YEAR = 365 * 24 * 60 * 60 };

/* The earliest start among its partitions and reservations. */
static int foretell(struct core *core, struct job *job, struct error *error)
{
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    const struct shape *best = NULL;
    struct forecast soonest = { 0 };
    enum job_reason obstacle = JOB_REASON_NONE;
    const struct reservation_list choices = tenants_choices(core, job);
    for (size_t i = 0; i < count * choices.count; i++) {
        const struct shape *shape = shape_get_in(core, job, partition_find(core, names[i % count]),
                                                 choices.items[i / count], error);
        if (!shape || (obstacle = shape_obstacle(shape, job)))
            continue;
        struct forecast forecast = forecast_start(core, shape, job);
        if (forecast.fit.count && (!best || forecast.start < soonest.start)) {
            best = shape;
            soonest = forecast;
        }
    }
    if (!best)
        return fail(
            error, ERROR_CODE_NODE_CONFIG, "the job would wait without end, as %s",
            wire_enum_label(&job_reason_enum, obstacle ? obstacle : JOB_REASON_NODE_NOT_AVAILABLE));
    job_describe_start(best, &soonest.fit,
                       soonest.start == NEVER ? wall_time(core) + A_YEAR : soonest.start, job);
    job->placement = placement_of_fit(core, &soonest.fit);
    job->node_count = soonest.fit.count;
    job->cpu_count = 0;
    for (uint32_t i = 0; i < job->node_count; i++)
        job->cpu_count += job->placement->cpus[i];
    job->id = job_id_prefix(core) | MAX(core->counters.next_job_id, core->settings->first_job_id);
    return 0;
}

static int number_jobs(struct core *core, struct job *job, uint32_t components, struct error *error)
{
    uint32_t count = MAX(job->array_count, components), limit = core->settings->max_job_count;
    if (count > limit)
        return fail(error, ERROR_CODE_ARRAY, "it has %u tasks, and MaxJobCount is %u", count,
                    limit);
    if (!queue_has_room_for(core, job->uid, count))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "%" PRIu64 " jobs wait or run, and MaxJobCount is %u; try again later",
                    core->job_count, limit);
    job->id = take_job_ids(core, components);
    if (!job->id)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "every id from FirstJobId to MaxJobId is in use; try again later");
    for (uint32_t i = 0; i < components; i++) {
        job[i].id = job->id + i;
        job[i].serial = take_serial(core);
        job[i].het_job_id = job->het_count ? job->id : 0;
    }
    job->array_job_id = job->array_pending ? job->id : 0;
    return 0;
}

/* The job is stored only by its start. */
static int start_or_drop(struct core *core, struct run *run, struct error *error)
{
    while (scheduler_has_work(core) && run->tickets)
        scheduler_run_at_once(core);
    if (run->state != JOB_STATE_PENDING)
        return 0;
    const char *reason = wire_enum_label(&job_reason_enum, queue_reason(core, run));
    for (uint32_t offset = 1; offset < run->het_count; offset++)
        run_forget(core, component_of(core, run, offset));
    run_forget(core, run);
    return fail(error, ERROR_CODE_BUSY, "the job cannot start immediately (%s)", reason);
}

static void add_run(struct core *core, const struct job *job, bool immediate)
{
    struct run *run = run_new(core, job);
    if (immediate) {
        run_remember(core, run, job);
        return;
    }
    run_store(core, run, job);
    announce_job(core, job, NULL);
    pairs_catch_up(core, run);
}

/* `job` is followed by its other components. */
static int enqueue(struct core *core, const struct request *request, struct job *job,
                   struct job_submitted *reply, uint32_t *tie, struct error *error)
{
    const struct job_submit *submit = request->body;
    uint32_t count = MAX(job->het_count, 1);
    if (number_jobs(core, job, count, error) < 0)
        return -1;
    job->script_hash = keep_content(core, submit->script);
    job->command_hash = keep_content(core, submit->command);
    job->keeps_environment = core->settings->accounting.store_flags & STORE_ENVIRONMENT;
    for (uint32_t i = 0; i < count; i++)
        add_run(core, &job[i], submit->immediate);
    struct run *run = run_by_id(core, job->id);
    if (submit->immediate && start_or_drop(core, run, error) < 0)
        return -1;
    reply->job_id = job->id;
    if (job->spec->kind == JOB_KIND_BATCH)
        return 0;
    *tie = job->spec->kind == JOB_KIND_INTERACTIVE ? job->id : 0;
    scheduler_run(core);
    /* A step waits for the prologs by itself. */
    if (run->state == JOB_STATE_PENDING || (run->site_stage && !submit->step))
        return 0;
    /* If the step cannot be made, the asker learns why from step_create. */
    struct step_grant step = { 0 };
    const char *host = request->sender.host ? request->sender.host->name : NULL;
    if (submit->step && step_try_create(core, run, submit->step, host, &step, error) == 0)
        reply->grant = step.grant;
    reply->job = run_show(core, run);
    return 0;
}

int handle_job_submit(struct core *core, const struct request *request, struct error *error)
{
    const struct job_submit *submit = request->body;
    struct applicant applicant = { .sender = &request->sender, .identity = request->identity };
    uint32_t count = (uint32_t)submit->components_count + 1;
    struct job *jobs = SCRATCH_NEW(core, struct job, count);
    if (build_jobs(core, request, &applicant, jobs, count, error) < 0)
        return jobs->is_unfit_here && !request->is_taken_elsewhere
                   ? plead_for(core, request, jobs, error)
                   : -1;
    struct job_submitted submitted = { .cluster = core->settings->cluster_name,
                                       .warnings = applicant.warnings,
                                       .warnings_count = applicant.warning_count };
    struct reply reply = { .type = &job_submitted_type, .body = &submitted };
    if (submit->test_only) {
        for (uint32_t i = 0; i < count; i++) {
            if (foretell(core, &jobs[i], error) < 0)
                return -1;
            jobs->start_time = MAX(jobs->start_time, jobs[i].start_time);
        }
        submitted.job = jobs;
        submitted.job_id = jobs->id;
    } else if (enqueue(core, request, jobs, &submitted, &reply.tie_job, error) < 0) {
        return -1;
    }
    core->effects.reply(core->effects.context, &request->asker, &reply);
    return 0;
}
