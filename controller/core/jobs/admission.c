#include "controller/core/jobs/admission.h"

#include "controller/core/accounts/charging.h"
#include "controller/core/cluster/features.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/users.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/priority/habits.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/rights.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/schedule/refusal.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

enum { MAX_WARN_SECONDS = 65535 };

int check_spec(const struct job_spec *spec, struct error *error)
{
    const struct {
        const char *option;
        uint32_t value, max;
        enum error_code code;
    } bounds[] = {
        { "--nodes", spec->min_nodes, MAX_NODES, ERROR_CODE_NODE_COUNT },
        { "--ntasks", spec->tasks, MAX_TASKS, ERROR_CODE_CPU_COUNT },
        { "--cpus-per-task", spec->cpus_per_task, MAX_NODE_CPUS, ERROR_CODE_CPU_COUNT },
        { "--ntasks-per-node", spec->tasks_per_node, MAX_NODE_CPUS, ERROR_CODE_CPU_COUNT },
        { "--mincpus", spec->min_cpus, MAX_NODE_CPUS, ERROR_CODE_CPU_COUNT },
        { "the time of --signal", spec->warn_seconds, MAX_WARN_SECONDS, ERROR_CODE_INVALID },
    };
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        if (bounds[i].value > bounds[i].max)
            return fail(error, bounds[i].code, "%s is %u, and may be %u at most", bounds[i].option,
                        bounds[i].value, bounds[i].max);
    if (spec->max_nodes && spec->max_nodes < spec->min_nodes)
        return fail(error, ERROR_CODE_NODE_COUNT, "the range %u-%u runs backwards", spec->min_nodes,
                    spec->max_nodes);
    if (spec->memory_per_node && spec->memory_per_cpu)
        return fail(error, ERROR_CODE_INVALID, "--mem and --mem-per-cpu are mutually exclusive");
    if (spec->nice < -MAX_NICE || spec->nice > MAX_NICE)
        return fail(error, ERROR_CODE_INVALID, "--nice must be within +/-%d", MAX_NICE);
    if (spec->begin < 0 || spec->begin > END_OF_YEAR_9999)
        return fail(error, ERROR_CODE_INVALID, "the begin time must be between 1970 and 9999");
    if (spec->work_dir && spec->work_dir[0] != '/')
        return fail(error, ERROR_CODE_INVALID, "the working folder '%s' must be an absolute path",
                    spec->work_dir);
    return 0;
}

int check_priority_rights(const struct sender *sender, const struct job_spec *earlier,
                          const struct job_spec *spec, uint32_t present, struct error *error)
{
    if (is_operator(sender))
        return 0;
    if (spec->site_factor != earlier->site_factor)
        return fail(error, ERROR_CODE_DENIED, "only an operator may set SiteFactor");
    if (spec->nice < MIN(earlier->nice, 0))
        return fail(error, ERROR_CODE_DENIED, "only an operator may set a negative nice value");
    if (spec->priority != earlier->priority && spec->priority > present)
        return fail(error, ERROR_CODE_DENIED, "only an operator may raise a job's priority");
    return 0;
}

int check_script_size(const struct core *core, struct bytes script, struct error *error)
{
    if (script.size > core->settings->max_script_size)
        return fail(error, ERROR_CODE_INVALID,
                    "the script has %zu bytes, and max_script_size is %u; keep its data in a file",
                    script.size, core->settings->max_script_size);
    return 0;
}

int check_batch_features(struct core *core, const struct job_spec *spec, struct error *error)
{
    if (!spec->batch_features)
        return 0;
    OWNED(constraint_release) struct constraint constraint = { 0 };
    if (constraint_parse(core, spec->batch_features, &constraint, error) < 0)
        return fail_within(error, "--batch");
    if (constraint.quota_count || constraint.alternative_count)
        return fail(error, ERROR_CODE_INVALID,
                    "--batch chooses one node, so it takes no counts or brackets");
    return 0;
}

void applicant_warn(struct applicant *applicant, const char *warning)
{
    if (applicant->warning_count < COUNT_OF(applicant->warnings))
        applicant->warnings[applicant->warning_count++] = warning;
}

/* An allow list overrides a deny list, as in Slurm. */
static bool passes(const char *allowed, const char *denied, const char *name)
{
    if (allowed)
        return name && text_list_has(allowed, name);
    return !name || !text_list_has(denied, name);
}

static bool takes_jobs(const struct partition *partition)
{
    return partition->state == PARTITION_STATE_UP || partition->state == PARTITION_STATE_DOWN;
}

bool partition_is_open_to(const struct partition *partition, const struct job_spec *spec)
{
    return passes(partition->allow_accounts, partition->deny_accounts, spec->account) &&
           passes(partition->allow_qos, partition->deny_qos, spec->qos);
}

/* The list may have the host with its domain or without. */
static bool lists_host(const char *folded, const char *host)
{
    SCOPED_ARENA(arena);
    struct hostlist list;
    struct error ignored;
    if (!host || hostlist_expand(folded, &arena, &list, &ignored) < 0)
        return false;
    const char *short_name = arena_strndup(&arena, host, strcspn(host, "."));
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.names[i], host) || text_equal(list.names[i], short_name))
            return true;
    return false;
}

static int check_access(const struct applicant *applicant, const struct job *job,
                        const struct partition *partition, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (!takes_jobs(partition))
        return fail(error, ERROR_CODE_PARTITION_STATE, "partition %s is %s and takes no jobs",
                    partition->name, wire_enum_label(&partition_state_enum, partition->state));
    if (partition->root_only && !is_operator(applicant->sender))
        return fail(error, ERROR_CODE_DENIED, "only root may submit to partition %s (RootOnly)",
                    partition->name);
    if (partition->disable_root_jobs == CHOICE_YES && job->uid == 0)
        return fail(error, ERROR_CODE_USER,
                    "partition %s runs no jobs of root (DisableRootJobs); name a user with --uid",
                    partition->name);
    if (partition->alloc_nodes && !lists_host(partition->alloc_nodes, spec->submit_host))
        return fail(error, ERROR_CODE_DENIED,
                    "partition %s takes no jobs from host %.64s, only from %.200s (AllocNodes)",
                    partition->name, spec->submit_host ? spec->submit_host : "(unknown)",
                    partition->alloc_nodes);
    if (partition->requires_reservation && !spec->reservation)
        return fail(error, ERROR_CODE_DENIED,
                    "jobs of partition %s must name a --reservation (ReqResv)", partition->name);
    if (partition->allow_groups && job->uid != 0 &&
        !user_is_in_any(applicant->identity, job->group, partition->allow_groups))
        return fail(error, ERROR_CODE_GROUP, "partition %s is for the groups %s", partition->name,
                    partition->allow_groups);
    if (!passes(partition->allow_accounts, partition->deny_accounts, spec->account))
        return fail(error, ERROR_CODE_ACCOUNT, "partition %s is closed to account %s",
                    partition->name, spec->account ? spec->account : "(none)");
    if (!passes(partition->allow_qos, partition->deny_qos, spec->qos))
        return fail(error, ERROR_CODE_QOS, "partition %s is closed to QOS %s", partition->name,
                    spec->qos);
    return 0;
}

static bool is_refused_outright(struct core *core, const struct shape *shape)
{
    bool queues = core->settings->queues_oversized;
    if (shape->obstacle == JOB_REASON_PARTITION_CONFIG)
        return !queues || !refusal_is_for_size(core, shape);
    return shape->obstacle == JOB_REASON_MAX_MEMORY && !queues;
}

/* How a job stands with one partition, from worst to best. */
enum standing { NO_ACCESS, NEVER_FITS, OVER_LIMIT, ADMITTED };

static enum standing judge(struct core *core, const struct applicant *applicant,
                           const struct job *job, const struct shape *shape, struct error *error)
{
    const struct partition *partition = shape->partition->declared;
    if (check_access(applicant, job, partition, error) < 0)
        return NO_ACCESS;
    bool is_refused = is_refused_outright(core, shape);
    if (!is_refused && limits_admit(core, job, shape, error) < 0)
        return NO_ACCESS;
    if (shape->obstacle) {
        *error = *shape->refusal;
        return is_refused ? NEVER_FITS : OVER_LIMIT;
    }
    if (shape_obstacle(shape, job) != JOB_REASON_PARTITION_TIME_LIMIT)
        return ADMITTED;
    SCOPED_BUFFER(asked);
    SCOPED_BUFFER(most);
    duration_format_minutes(job->spec->time_limit, DURATION_SHORT, &asked);
    duration_format_minutes(partition->max_time, DURATION_SHORT, &most);
    error_set(error, ERROR_CODE_TIME_LIMIT, "the job asks for %s, and partition %s allows %s",
              buffer_text(&asked), partition->name, buffer_text(&most));
    return OVER_LIMIT;
}

/* The first along its chain of Alternates that takes jobs, or else itself. The chain may loop. */
static struct live_partition *stand_in_for(struct core *core, struct live_partition *asked)
{
    struct live_partition *partition = asked;
    for (size_t hops = 0; partition && hops < core->partition_count; hops++) {
        const struct partition *declared = partition->declared;
        if (takes_jobs(declared))
            return partition;
        partition = declared->alternate ? partition_find(core, declared->alternate) : NULL;
    }
    return asked;
}

/* Each once, and a NULL after the last. */
static struct live_partition **find_partitions(struct core *core, const char *list,
                                               struct error *error)
{
    size_t count = 0, found_count = 0;
    const char **names = text_split(&core->scratch, list ? list : "", ',', &count);
    struct live_partition **found = SCRATCH_NEW(core, struct live_partition *, count + 2);
    bool *is_named = SCRATCH_NEW(core, bool, core->partition_count);
    for (size_t i = 0; i < count; i++) {
        struct live_partition *partition = partition_find(core, names[i]);
        if (!partition) {
            error_set(error, ERROR_CODE_PARTITION, "there is no partition %s; sinfo lists them",
                      names[i]);
            return NULL;
        }
        partition = stand_in_for(core, partition);
        if (!is_named[partition - core->partitions])
            found[found_count++] = partition;
        is_named[partition - core->partitions] = true;
    }
    if (!count && !(found[0] = partition_default(core))) {
        error_set(error, ERROR_CODE_PARTITION,
                  "no partition was specified and there is no default one; name one with -p");
        return NULL;
    }
    if (!count)
        found[0] = stand_in_for(core, found[0]);
    return found;
}

/* The shortest that the limits give it in any of its partitions; zero leaves it to those. */
static uint32_t default_time(struct core *core, const struct job *job,
                             struct live_partition **partitions)
{
    uint32_t shortest = 0;
    for (struct error ignored; *partitions; partitions++) {
        const struct shape *shape = shape_get(core, job, *partitions, &ignored);
        uint32_t minutes = shape ? limits_default_time(core, job, shape) : 0;
        shortest = minutes && (!shortest || minutes < shortest) ? minutes : shortest;
    }
    return shortest;
}

static int settle_partitions(struct core *core, struct applicant *applicant, struct job *job,
                             struct job_spec *spec, struct error *error)
{
    struct live_partition **partitions = find_partitions(core, spec->partition, error);
    if (!partitions)
        return -1;
    if (!spec->time_limit && core->settings->accounting.enforce & ENFORCE_LIMITS)
        spec->time_limit = default_time(core, job, partitions);
    enum enforce_limits enforce = core->settings->enforce_part_limits;
    SCOPED_BUFFER(open_to_it);
    const struct shape *best = NULL;
    enum standing best_standing = NO_ACCESS;
    for (; *partitions; partitions++) {
        const struct shape *shape = shape_get(core, job, *partitions, error);
        if (!shape)
            return -1;
        struct error why = { 0 };
        enum standing standing = judge(core, applicant, job, shape, &why);
        if (!best || standing > best_standing) {
            best = shape;
            best_standing = standing;
            *error = why;
        }
        if (enforce == ENFORCE_ALL && (standing == NO_ACCESS || standing == OVER_LIMIT)) {
            *error = why;
            return -1;
        }
        if (standing != NO_ACCESS)
            buffer_printf(&open_to_it, ",%s", (*partitions)->declared->name);
    }
    if (!best || best_standing < (enforce == ENFORCE_NO ? OVER_LIMIT : ADMITTED))
        return -1;
    if (best_standing == OVER_LIMIT)
        applicant_warn(
            applicant,
            arena_printf(&core->scratch, "%s; it will wait until that changes", error->message));
    job->partition = spec->partition = arena_strdup(&core->scratch, buffer_text(&open_to_it) + 1);
    shape_describe(best, job);
    return 0;
}

int admit(struct core *core, struct applicant *applicant, struct job *job, struct error *error)
{
    struct job_spec *spec = job_edit_spec(core, job);
    if (settle_charging(core, applicant, job, spec, error) < 0 ||
        tenants_admit(core, job, spec, error) < 0)
        return -1;
    job->expected_part = habits_predict(core, job->uid);
    return settle_partitions(core, applicant, job, spec, error);
}

int64_t job_eligible_time(const struct core *core, const struct job *job)
{
    if (job->spec->hold || job->dependencies_count)
        return 0;
    bool was_eligible = job->eligible_time && job->eligible_time <= wall_time(core);
    return MAX(was_eligible ? job->eligible_time : wall_time(core), job->spec->begin);
}

void job_review_eligibility(const struct core *core, struct job *job)
{
    job->eligible_time = job_eligible_time(core, job);
    if (job->spec->hold)
        return;
    job->hold_reason = JOB_REASON_NONE;
    if (job->special_exit)
        job->wait_status = 0;
    job->special_exit = false;
}
