/* job_update, and job_hold, which is an update of one field. */
#include "controller/core/accounts/charging.h"
#include "controller/core/burdens.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/users.h"
#include "controller/core/gres/jobs.h"
#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/shrinking.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/output.h"
#include "controller/core/priority/priority.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/site/vetting.h"
#include "controller/core/workflow/pairs.h"
#include "controller/core/workflow/workflow.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

enum rule {
    NEVER,
    ANY_TIME,
    WHILE_PENDING,
    READMITTED, /* while pending, and the job must pass admission again */
};

#define RULE(field, rule)                      \
    {                                          \
        offsetof(struct job_spec, field), rule \
    }

static const struct {
    size_t offset;
    enum rule rule;
} rules[] = {
    RULE(name, ANY_TIME),
    RULE(wckey, ANY_TIME),
    RULE(comment, ANY_TIME),
    RULE(extra, ANY_TIME),
    RULE(time_limit, ANY_TIME),
    RULE(hold, ANY_TIME),
    RULE(nice, ANY_TIME),
    RULE(priority, ANY_TIME),
    RULE(site_factor, ANY_TIME),
    RULE(requeue, ANY_TIME),
    RULE(no_kill, ANY_TIME),
    RULE(warn_signal, ANY_TIME),
    RULE(warn_seconds, ANY_TIME),
    RULE(warn_batch, ANY_TIME),
    RULE(mail_types, ANY_TIME),
    RULE(mail_user, ANY_TIME),
    RULE(work_dir, WHILE_PENDING),
    RULE(input, WHILE_PENDING),
    RULE(output, WHILE_PENDING),
    RULE(error, WHILE_PENDING),
    RULE(open_mode, WHILE_PENDING),
    RULE(begin, WHILE_PENDING),
    RULE(dependency, WHILE_PENDING),
    RULE(deadline, WHILE_PENDING),
    RULE(time_min, WHILE_PENDING),
    RULE(clusters, WHILE_PENDING),
    RULE(cluster_features, WHILE_PENDING),
    RULE(licenses, READMITTED),
    RULE(reservation, READMITTED),
    RULE(partition, READMITTED),
    RULE(account, READMITTED),
    RULE(qos, READMITTED),
    RULE(min_nodes, READMITTED),
    RULE(max_nodes, READMITTED),
    RULE(tasks, READMITTED),
    RULE(cpus_per_task, READMITTED),
    RULE(tasks_per_node, READMITTED),
    RULE(min_cpus, READMITTED),
    RULE(memory_per_node, READMITTED),
    RULE(memory_per_cpu, READMITTED),
    RULE(tmp_disk, READMITTED),
    RULE(gres, READMITTED),
    RULE(features, READMITTED),
    RULE(required_nodes, READMITTED),
    RULE(excluded_nodes, READMITTED),
    RULE(sharing, READMITTED),
    RULE(contiguous, READMITTED),
    RULE(overcommit, READMITTED),
    RULE(distribution, READMITTED),
    RULE(plane_size, READMITTED),
    RULE(sockets_per_node, READMITTED),
    RULE(cores_per_socket, READMITTED),
    RULE(threads_per_core, READMITTED),
    RULE(tasks_per_core, READMITTED),
    RULE(tasks_per_socket, READMITTED),
    RULE(switches, READMITTED),
    RULE(switch_wait, READMITTED),
    RULE(preferred, READMITTED),
};

static enum rule rule_for(const struct wire_field *field)
{
    for (size_t i = 0; field && i < COUNT_OF(rules); i++)
        if (rules[i].offset == field->offset)
            return rules[i].rule;
    return NEVER;
}

#define SETS(update, field) sets(update, WIRE_TAG(job_spec, field))

static bool sets(const struct job_update *update, uint32_t tag)
{
    for (size_t i = 0; i < update->spec_fields_count; i++)
        if (update->spec_fields[i] == tag)
            return true;
    return false;
}

static int check_not_ended(const struct run *run, struct error *error)
{
    if (run_has_ended(run))
        return fail(error, ERROR_CODE_JOB_FINISHED, "job %u has ended as %s", run->id,
                    wire_enum_label(&job_state_enum, run->state));
    return 0;
}

static int set_hold(struct core *core, const struct target *target, enum hold earlier,
                    enum hold hold, struct job_spec *spec, struct error *error)
{
    spec->hold = hold;
    if (oversees(core, &target->request->sender, target->run))
        return 0;
    if (earlier == HOLD_ADMIN && !hold)
        return fail(error, ERROR_CODE_DENIED,
                    "an operator held the job, and only one may release it");
    if (hold)
        spec->hold = earlier == HOLD_ADMIN ? HOLD_ADMIN : HOLD_USER;
    return 0;
}

/* A count or list of nodes is what a pending job asks for, and what a running one keeps. */
static bool shrinks(const struct target *target)
{
    const struct job_update *update = target->request->body;
    return target->run->state != JOB_STATE_PENDING &&
           (update->keep_nodes || SETS(update, min_nodes));
}

static int choose_kept(struct core *core, const struct target *target, hwloc_bitmap_t kept,
                       struct error *error)
{
    const struct job_update *update = target->request->body;
    return shrinking_choose(core, target->run, update->keep_nodes,
                            update->spec ? update->spec->min_nodes : 0, kept, error);
}

static int check_shrink(struct core *core, const struct target *target, struct error *error)
{
    SCOPED_BITMAP(kept);
    return choose_kept(core, target, kept, error);
}

static void shrink(struct core *core, const struct target *target)
{
    SCOPED_BITMAP(kept);
    struct error error;
    if (choose_kept(core, target, kept, &error) == 0)
        run_shrink(core, target->run, kept);
}

static bool counts_nodes(uint32_t tag)
{
    return tag == WIRE_TAG(job_spec, min_nodes) || tag == WIRE_TAG(job_spec, max_nodes);
}

static int copy_fields(const struct target *target, struct job_spec *spec, bool *must_readmit,
                       struct error *error)
{
    static const struct job_spec nothing;
    const struct job_update *update = target->request->body;
    /* A new value puts an end to what it cannot be combined with. */
    if (SETS(update, memory_per_node) || SETS(update, memory_per_cpu))
        spec->memory_per_node = spec->memory_per_cpu = 0;
    if (SETS(update, min_nodes) && !shrinks(target))
        spec->max_nodes = 0;
    for (size_t i = 0; i < update->spec_fields_count; i++) {
        const struct wire_field *field = wire_field_by_tag(&job_spec_type, update->spec_fields[i]);
        enum rule rule = rule_for(field);
        if (shrinks(target) && counts_nodes(update->spec_fields[i]))
            continue;
        if (rule == NEVER)
            return fail(error, ERROR_CODE_INVALID, "a job's %s cannot be changed",
                        field ? field->name : "field that this release does not know");
        if (rule != ANY_TIME && target->run->state != JOB_STATE_PENDING)
            return fail(error, ERROR_CODE_JOB_STARTED,
                        "the %s of job %u can be changed only before it starts", field->name,
                        target->run->id);
        *must_readmit |= rule == READMITTED;
        wire_copy_field(field, spec, update->spec ? update->spec : &nothing);
    }
    return 0;
}

/* Tasks of several CPUs grow or shrink, and those of one become more or fewer, unless the same
 * update fixes their number or size. */
static int spread_cpus(const struct job_update *update, const struct job *job,
                       struct job_spec *spec, struct error *error)
{
    uint32_t cpus = update->cpus, each = MAX(spec->cpus_per_task, 1);
    uint32_t tasks = spec->tasks ? spec->tasks : MAX(job->task_count, 1);
    if (!SETS(update, cpus_per_task) && (SETS(update, tasks) || each > 1))
        spec->cpus_per_task = each = MAX(cpus / tasks, 1);
    else if (!SETS(update, tasks))
        spec->tasks = tasks = MAX(cpus / each, 1);
    if ((uint64_t)tasks * each != cpus)
        return fail(error, ERROR_CODE_INVALID,
                    "%u CPUs are not %u tasks of %u each; give NumTasks and CPUsPerTask to match",
                    cpus, tasks, each);
    return 0;
}

/* The changes to a pending job's request that are not just a field's new value. */
static int reshape(struct core *core, const struct target *target, struct job_spec *spec,
                   bool *must_readmit, struct error *error)
{
    const struct job_update *update = target->request->body;
    const struct job *job = target->job;
    if (job->state != JOB_STATE_PENDING)
        return update->cpus
                   ? fail(error, ERROR_CODE_JOB_STARTED,
                          "the CPUs of job %u can be changed only before it starts", job->id)
                   : 0;
    if (update->keep_nodes)
        spec->required_nodes = *update->keep_nodes ? update->keep_nodes : NULL;
    /* As in Slurm, a DefaultTime stays with the job that it was given to. */
    const struct live_partition *present = partition_find(core, job->partition);
    if (SETS(update, partition) && !spec->time_limit && present && present->declared->default_time)
        spec->time_limit = job->time_limit;
    *must_readmit |= update->keep_nodes || update->cpus;
    return update->cpus ? spread_cpus(update, job, spec, error) : 0;
}

/* Priority zero is a hold, and an operator's other priority a release. */
static int settle_priority(struct core *core, const struct target *target,
                           const struct job_spec *earlier, struct job_spec *spec,
                           struct error *error)
{
    const struct request *request = target->request;
    const struct job_update *update = request->body;
    enum hold hold = spec->hold;
    if (SETS(update, priority) && !spec->priority) {
        hold = HOLD_ADMIN;
        spec->priority = earlier->priority;
    } else if (SETS(update, priority) && is_operator(&request->sender)) {
        hold = HOLD_NONE;
    }
    uint32_t present = priority_of_run(core, target->run, run_load(core, target->run));
    struct job_spec granted = spec_as_granted(site_choices_in(request, 0), earlier, spec);
    if (check_priority_rights(&request->sender, &granted, spec, present, error) < 0)
        return -1;
    return set_hold(core, target, earlier->hold, hold, spec, error);
}

static int settle_time_limit(struct core *core, const struct request *request, struct job *job,
                             struct job_spec *spec, struct error *error)
{
    const struct job_update *update = request->body;
    int64_t limit = job->time_limit;
    if (SETS(update, time_limit))
        limit = spec->time_limit ? spec->time_limit : INFINITE32;
    if (update->end_time && job->state != JOB_STATE_RUNNING)
        return fail(error, ERROR_CODE_JOB_NOT_RUNNING,
                    "job %u has no end time to move; set its TimeLimit", job->id);
    if (update->end_time)
        limit = (MAX(update->end_time, 0) - job->start_time - job->suspended_seconds) / 60;
    if (update->time_change && limit == INFINITE32)
        return fail(error, ERROR_CODE_TIME_LIMIT, "job %u has no limit to add to; set one",
                    job->id);
    limit += update->time_change;
    if (limit < 1 || limit > INFINITE32)
        return fail(error, ERROR_CODE_TIME_LIMIT,
                    "that would leave job %u less than a minute, or more than can be counted",
                    job->id);
    if (limit > job->time_limit && !is_operator(&request->sender))
        return fail(error, ERROR_CODE_DENIED, "only an operator may raise a job's time limit");
    job->time_waived |= is_operator(&request->sender);
    job->time_limit = spec->time_limit = (uint32_t)limit;
    if (job->state == JOB_STATE_PENDING)
        return 0;
    job->end_time = job_limit_time(job);
    job->warned &= job_warning_time(job) <= wall_time(core);
    return 0;
}

static bool changes_time(const struct job_update *update)
{
    return update->time_change || update->end_time || SETS(update, time_limit);
}

static int set_extras(const struct core *core, const struct request *request, struct job *job,
                      struct error *error)
{
    const struct job_update *update = request->body;
    if (update->admin_comment && !is_operator(&request->sender) &&
        !(site_choices_in(request, 0).fields & SITE_SET_ADMIN_COMMENT))
        return fail(error, ERROR_CODE_DENIED, "only an operator may set a job's AdminComment");
    if (update->has_throttle && !job->array_job_id)
        return fail(error, ERROR_CODE_ARRAY, "job %u is not an array, so it has no throttle",
                    job->id);
    if (update->admin_comment)
        job->admin_comment = *update->admin_comment ? update->admin_comment : NULL;
    if (update->restart_age && job->state == JOB_STATE_PENDING)
        job->accrue_time = wall_time(core);
    if (update->has_throttle)
        job->array_throttle = update->array_throttle;
    if (job->spec->requeue)
        job->may_requeue = job->spec->requeue == CHOICE_YES;
    return 0;
}

/* The job opens its files as its owner, so whoever names them can write where the owner can. A name
 * becomes part of a path through %x. */
static int check_paths(const struct sender *sender, const struct job *job,
                       const struct job_spec *earlier, struct error *error)
{
    const struct job_spec *spec = job->spec;
    bool moves = !text_equal(spec->work_dir, earlier->work_dir) ||
                 !text_equal(spec->input, earlier->input) ||
                 !text_equal(spec->output, earlier->output) ||
                 !text_equal(spec->error, earlier->error) ||
                 (!text_equal(spec->name, earlier->name) && spec->name && strchr(spec->name, '/'));
    if (moves && sender->uid != job->uid && !is_admin(sender))
        return fail(error, ERROR_CODE_DENIED,
                    "only its owner or an administrator may change the paths of job %u", job->id);
    return 0;
}

static bool grows(const struct job_spec *earlier, const struct job_spec *spec)
{
    return wire_footprint(&job_spec_type, spec) > wire_footprint(&job_spec_type, earlier);
}

static int prepare_update(struct core *core, const struct target *target, struct error *error)
{
    const struct request *request = target->request;
    struct job *job = target->job;
    const struct job_spec *earlier = job->spec;
    struct job_spec *spec = job_edit_spec(core, job);
    bool must_readmit = false;
    if (check_not_ended(target->run, error) < 0 ||
        copy_fields(target, spec, &must_readmit, error) < 0 ||
        reshape(core, target, spec, &must_readmit, error) < 0 || check_spec(spec, error) < 0 ||
        check_paths(&request->sender, job, earlier, error) < 0 ||
        (grows(earlier, spec) && check_job_size(core, job, error) < 0) ||
        settle_priority(core, target, earlier, spec, error) < 0 ||
        set_extras(core, request, job, error) < 0 ||
        (SETS(request->body, wckey) && settle_wckey(core, job, spec, error) < 0) ||
        (changes_time(request->body) && settle_time_limit(core, request, job, spec, error) < 0))
        return -1;
    if (spec->gres != earlier->gres)
        spec->gres = gres_request_amended(core, earlier->gres, spec->gres);
    if (shrinks(target) && check_shrink(core, target, error) < 0)
        return -1;
    if (!spec->name || !spec->work_dir)
        return fail(error, ERROR_CODE_INVALID, "a job must keep a name and a working folder");
    const char *tasks = target->ref ? target->ref->tasks : NULL;
    if (workflow_readmit(core, &request->sender, earlier, tasks, job, error) < 0)
        return -1;
    if (job->state != JOB_STATE_PENDING)
        return 0;
    const struct job_update *update = request->body;
    if (viability_readmit(core, job, update->spec_fields, update->spec_fields_count, error) < 0)
        return -1;
    job_review_eligibility(core, job);
    struct applicant applicant = { .sender = &request->sender,
                                   .identity = user_find(core, job->uid) };
    if (!must_readmit)
        return 0;
    bool was_unfit = job->is_unfit_here;
    job->is_unfit_here = false;
    if (admit(core, &applicant, job, error) == 0)
        return 0;
    /* Only the clusters that were to run it can judge it. */
    return was_unfit && error->code != ERROR_CODE_ACCOUNT && error->code != ERROR_CODE_QOS &&
                   job_leave_to_others(core, job, error)
               ? 0
               : -1;
}

int job_update_rehearse(struct core *core, const struct job_update *update, struct run *run,
                        struct job *job, struct error *error)
{
    const struct request request = { .type = &job_update_type,
                                     .body = update,
                                     .sender = { .roles = ROLE_USER, .uid = run->uid } };
    return prepare_update(core, &(struct target){ &request, .run = run, .job = job }, error);
}

static const char *describe(struct core *core, const struct job_update *update)
{
    SCOPED_BUFFER(names);
    for (size_t i = 0; i < update->spec_fields_count; i++)
        buffer_printf(&names, ",%s",
                      wire_field_by_tag(&job_spec_type, update->spec_fields[i])->name);
    buffer_add_text(&names, update->time_change || update->end_time ? ",time_limit" : "");
    buffer_add_text(&names, update->keep_nodes ? ",nodes" : "");
    buffer_add_text(&names, update->cpus ? ",cpus" : "");
    buffer_add_text(&names, update->restart_age ? ",accrue_time" : "");
    buffer_add_text(&names, update->admin_comment ? ",admin_comment" : "");
    buffer_add_text(&names, update->has_throttle ? ",array_throttle" : "");
    return names.size ? arena_strdup(&core->scratch, buffer_text(&names) + 1) : "nothing";
}

static void commit_update(struct core *core, const struct target *target)
{
    const struct job_update *update = target->request->body;
    struct run *run = target->run;
    run_store(core, run, target->job);
    announce_job(core, target->job, describe(core, update));
    if (SETS(update, dependency))
        pairs_catch_up(core, run);
    if (run->member)
        array_let_in(core, run->member->array);
    if (shrinks(target))
        shrink(core, target);
    if (run->allocation && changes_time(update)) {
        FOR_EACH_SHARE (share, run->allocation)
            share_send_deadline(core, share);
    }
}

static enum reach to_origin(const struct target *target)
{
    return REACH_ORIGIN;
}

int handle_job_update(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { .prepare = prepare_update,
                                          .commit = commit_update,
                                          .reach = to_origin };
    return change_jobs(core, request, ((const struct job_update *)request->body)->filter, &change,
                       error);
}

static int prepare_hold(struct core *core, const struct target *target, struct error *error)
{
    const struct job_hold *asked = target->request->body;
    struct job_spec *spec = job_edit_spec(core, target->job);
    if (spec->hold && !asked->hold && is_operator(&target->request->sender))
        spec->priority = 0; /* the way back from a fixed priority */
    if (check_not_ended(target->run, error) < 0 ||
        set_hold(core, target, spec->hold, asked->hold, spec, error) < 0)
        return -1;
    if (target->job->state == JOB_STATE_PENDING)
        job_review_eligibility(core, target->job);
    return 0;
}

static void commit_hold(struct core *core, const struct target *target)
{
    run_store(core, target->run, target->job);
    announce_job(core, target->job, target->job->spec->hold ? "held" : "released");
    if (target->run->member)
        array_let_in(core, target->run->member->array);
}

int handle_job_hold(struct core *core, const struct request *request, struct error *error)
{
    static const struct change change = { .prepare = prepare_hold,
                                          .commit = commit_hold,
                                          .reach = to_origin };
    return change_jobs(core, request, ((const struct job_hold *)request->body)->filter, &change,
                       error);
}
