#include "cli/control/scontrol/job_record.h"

#include "cli/control/lookup.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/show_gres.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/values/duration.h"
#include "schemas/values/file_pattern.h"
#include "schemas/values/job_name.h"
#include "schemas/values/job_times.h"
#include "schemas/values/mail_types.h"
#include "schemas/values/signals.h"
#include "schemas/values/size.h"
#include "schemas/values/tres.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <unistd.h>

static bool is_held(const struct job *job)
{
    return job->state == JOB_STATE_PENDING && job->spec->hold;
}

/* Slurm does not test a held job's singleton, so it shows that even where no namesake is ahead. */
static const char *shown_dependency(const struct job *job)
{
    bool is_untested = is_held(job) && text_equal_nocase(job->spec->dependency, "singleton");
    return is_untested ? "singleton(unfulfilled)" : job->dependency;
}

static void add_array(struct record *record, const struct job *job,
                      const struct job_matcher *matcher)
{
    record_add(record, "ArrayJobId=%u", job->array_job_id);
    struct buffer *tasks = record_key(record, "ArrayTaskId");
    if (job->array_pending) {
        SCOPED_RANGES(chosen);
        job_matcher_pending_tasks(matcher, job, &chosen);
        ranges_format(&chosen, tasks);
        if (job->array_throttle && ranges_size(&chosen) > 1)
            buffer_printf(tasks, "%%%u", job->array_throttle);
    } else {
        buffer_add_number(tasks, job->array_task_id);
    }
    if (job->array_throttle)
        record_add(record, "ArrayTaskThrottle=%u", job->array_throttle);
}

static void add_identity(struct record *record, const struct job *job,
                         const struct job_matcher *matcher)
{
    record_add(record, "JobId=%u", job->id);
    if (job->array_job_id)
        add_array(record, job, matcher);
    if (job->het_job_id)
        record_add(record, "HetJobId=%u HetJobOffset=%u", job->het_job_id, job->het_offset);
    record_add(record, "JobName=%s", text_or_null(job->spec->name));
    record_next_line(record);
    if (job->het_count) {
        record_add(record, "HetJobIdSet=%u-%u", job->het_job_id,
                   job->het_job_id + job->het_count - 1);
        record_next_line(record);
    }
    record_add(record, "UserId=%s(%u) GroupId=%s(%u) MCS_label=%s", text_or(job->user, "nobody"),
               job->uid, text_or(job->group, "nobody"), job->gid,
               text_or(job->spec->mcs_label, "N/A"));
    record_next_line(record);
    record_add(record, "Priority=%u Nice=%d Account=%s QOS=%s", job->priority, job->spec->nice,
               text_or_null(job->spec->account), text_or_null(job->spec->qos));
    if (!text_is_empty(job->spec->wckey))
        record_add(record, "WCKey=%s", job->spec->wckey);
}

static void add_state(struct record *record, const struct job *job, bool details)
{
    record_next_line(record);
    record_add(record, "JobState=%s Reason=%s Dependency=%s",
               wire_enum_label(&job_state_enum, job_shown_state(job)),
               wire_enum_label(&job_reason_enum, job->reason), text_or_null(shown_dependency(job)));
    record_next_line(record);
    record_add(record, "Requeue=%d Restarts=%u BatchFlag=%d Reboot=0", job->may_requeue,
               job->restarts, job->spec->kind == JOB_KIND_BATCH);
    wait_status_format(job->wait_status, record_key(record, "ExitCode"));
    if (details) {
        record_next_line(record);
        wait_status_format(job->derived_status, record_key(record, "DerivedExitCode"));
    }
}

static uint64_t seconds_run(const struct job *job, int64_t now)
{
    int64_t until = job_state_has_ended(job->state) ? job->end_time : now;
    if (job->state == JOB_STATE_PENDING || !job->start_time || until < job->start_time)
        return 0;
    until -= job->suspended_seconds + job_present_suspension(job, now);
    return until > job->start_time ? (uint64_t)(until - job->start_time) : 0;
}

static void add_times(struct record *record, const struct job *job, int64_t now)
{
    bool has_started = job->state != JOB_STATE_PENDING && job->start_time;
    record_next_line(record);
    duration_format(seconds_run(job, now), DURATION_FULL, record_key(record, "RunTime"));
    record_add_minutes(record, "TimeLimit", job->time_limit);
    if (job->spec->time_min)
        record_add_minutes(record, "TimeMin", job->spec->time_min);
    else
        record_add(record, "TimeMin=N/A");
    record_next_line(record);
    record_add_time(record, "SubmitTime", job->submit_time, "Unknown");
    bool shows_begin = is_held(job) && job->spec->begin > job->submit_time;
    record_add_time(record, "EligibleTime", shows_begin ? job->spec->begin : job->eligible_time,
                    "Unknown");
    record_next_line(record);
    record_add_time(record, "AccrueTime", job->accrue_time, "Unknown");
    record_next_line(record);
    record_add_time(record, "StartTime", job->start_time, "Unknown");
    record_add_time(record, "EndTime", job->end_time, "Unknown");
    record_add_time(record, "Deadline", job->spec->deadline, "N/A");
    if (job->preemptable_time) {
        record_next_line(record);
        record_add_time(record, "PreemptEligibleTime", job->preemptable_time, "None");
        record_add_time(record, "PreemptTime", job->preempt_time, "None");
    }
    record_next_line(record);
    int64_t run_before = job->suspend_time - job->start_time - job->suspended_seconds;
    record_add_time(record, "SuspendTime", job->suspend_time, "None");
    record_add(record, "SecsPreSuspend=%u", run_before > 0 ? (unsigned)run_before : 0);
    record_add_time(record, "LastSchedEval", has_started ? job->start_time : job->submit_time,
                    "Unknown");
    record_add(record, "Scheduler=%s", job->backfilled ? "Backfill" : "Main");
}

static void add_places(struct record *record, const struct job *job, struct hostlist nodes)
{
    record_next_line(record);
    record_add(record, "Partition=%s AllocNode:Sid=%s:0", text_or_null(job->partition),
               text_or_null(job->spec->submit_host));
    record_next_line(record);
    record_add(record, "ReqNodeList=%s ExcNodeList=%s", text_or_null(job->spec->required_nodes),
               text_or_null(job->spec->excluded_nodes));
    record_next_line(record);
    record_add(record, "NodeList=%s", nodes.count > 0 ? job->placement->nodes : "");
    if (job->planned_nodes)
        record_add(record, "SchedNodeList=%s", job->planned_nodes);
    if (job->origin_cluster) {
        record_next_line(record);
        record_add(record, "FedOrigin=%s FedViableSiblings=%s FedActiveSiblings=%s",
                   job->origin_cluster, text_or_null(job->viable_names),
                   text_or_null(job->active_names));
    }
    record_add_optional_line(record, "BatchHost",
                             nodes.count > job->batch_node ? nodes.names[job->batch_node] : NULL);
    record_add_optional_line(record, "FailedNode", job->failed_node);
}

static uint32_t at_least_one(uint32_t count)
{
    return count ? count : 1;
}

static void add_count_or_any(struct record *record, const char *before, uint32_t count)
{
    if (count && count != INFINITE32)
        buffer_printf(&record->text, "%s%u", before, count);
    else
        buffer_printf(&record->text, "%s*", before);
}

static void add_counts(struct record *record, const struct job *job, bool is_placed)
{
    const struct job_spec *spec = job->spec;
    record_next_line(record);
    buffer_add_number(record_key(record, "NumNodes"), job->node_count);
    if (!is_placed && (spec->min_nodes || spec->max_nodes))
        buffer_printf(&record->text, "-%u", spec->max_nodes ? spec->max_nodes : spec->min_nodes);
    record_add(record, "NumCPUs=%u NumTasks=%u CPUs/Task=%u ReqB:S:C:T=0:0", job->cpu_count,
               job->task_count, at_least_one(spec->cpus_per_task));
    add_count_or_any(record, ":", spec->cores_per_socket);
    add_count_or_any(record, ":", spec->threads_per_core);
    record_next_line(record);
    struct tres tres = is_placed ? tres_placed(job->placement) : tres_requested(job);
    tres_format(&tres, TRES_BY_ID, record_key(record, "TRES"));
    record_next_line(record);
    record_add(record, "Socks/Node=");
    add_count_or_any(record, "", spec->sockets_per_node);
    record_add(record, "NtasksPerN:B:S:C=%u:0", spec->tasks_per_node);
    add_count_or_any(record, ":", spec->tasks_per_socket);
    add_count_or_any(record, ":", spec->tasks_per_core);
    add_count_or_any(record, spec->thread_spec ? " ThreadSpec=" : " CoreSpec=",
                     spec->thread_spec ? spec->thread_spec : spec->core_spec);
}

static bool same_share(const struct placement *placement, size_t a, size_t b)
{
    return text_equal(placement->cores[a], placement->cores[b]) &&
           placement->cpus[a] == placement->cpus[b] && placement->memory[a] == placement->memory[b];
}

/* CPUs are numbered so that the threads of a core lie side by side. */
static void add_cpu_ids(struct record *record, const char *core_list, uint32_t cpus)
{
    SCOPED_RANGES(cores);
    SCOPED_RANGES(ids);
    struct error ignored;
    if (ranges_parse(core_list, MAX_NODE_CPUS, &cores, &ignored) == 0 && cores.count > 0) {
        uint32_t threads = at_least_one(cpus / (uint32_t)ranges_size(&cores));
        while (cores.count > 0) {
            uint32_t core = ranges_take_first(&cores);
            for (uint32_t thread = 0; thread < threads; thread++)
                ranges_append(&ids, core * threads + thread);
        }
    }
    ranges_format(&ids, record_key(record, "CPU_IDs"));
}

/* A line for each run of nodes that give the job the same cores and memory. */
static void add_shares(struct record *record, const struct placement *placement,
                       struct hostlist nodes)
{
    if (placement->cores_count < nodes.count || placement->cpus_count < nodes.count ||
        placement->memory_count < nodes.count)
        return;
    record_next_line(record);
    add_gres_held(record, placement);
    SCOPED_ARENA(arena);
    const char **devices = devices_by_node(placement, &arena);
    for (size_t first = 0, end = 0; first < nodes.count; first = end) {
        while (end < nodes.count && same_share(placement, first, end) &&
               text_equal(devices[first], devices[end]))
            end++;
        record_next_line(record);
        hostlist_fold(nodes.names + first, end - first, record_key(record, "  Nodes"));
        add_cpu_ids(record, placement->cores[first], placement->cpus[first]);
        record_add(record, "Mem=%" PRIu64 " GRES=%s", placement->memory[first],
                   text_or(devices[first], ""));
    }
}

static void add_needs(struct record *record, const struct job *job)
{
    static const char *const sharing[] = {
        [SHARING_DEFAULT] = "OK",
        [SHARING_EXCLUSIVE] = "NO",
        [SHARING_USER] = "USER",
        [SHARING_OVERSUBSCRIBE] = "YES",
    };
    const struct job_spec *spec = job->spec;
    uint64_t task_cpus = (uint64_t)at_least_one(spec->cpus_per_task) *
                         (spec->overcommit ? 1 : at_least_one(spec->tasks_per_node));
    uint64_t memory = job->memory_per_cpu ? job->memory_per_cpu : job->memory_per_node;
    record_next_line(record);
    record_add(record, "MinCPUsNode=%" PRIu64,
               spec->min_cpus > task_cpus ? spec->min_cpus : task_cpus);
    /* With --mem-per-gpu, MinMemoryNode=0 would read as all of a node's memory. */
    bool is_by_cpu = job->memory_per_cpu || job->memory_per_gpu;
    size_format(memory == INFINITE64 ? 0 : memory,
                record_key(record, is_by_cpu ? "MinMemoryCPU" : "MinMemoryNode"));
    size_format(spec->tmp_disk, record_key(record, "MinTmpDiskNode"));
    record_next_line(record);
    record_add(record, "Features=%s DelayBoot=00:00:00", text_or_null(spec->features));
    record_add_optional_line(record, "ClusterFeatures", spec->cluster_features);
    record_add_optional_line(record, "Prefer", spec->preferred);
    record_add_optional_line(record, "Reservation", job->reservation);
    record_next_line(record);
    record_add(record, "OverSubscribe=%s Contiguous=%d Licenses=%s Network=(null)",
               sharing[spec->sharing], spec->contiguous, text_or_null(spec->licenses));
    if (spec->switches) {
        record_next_line(record);
        record_add(record, "Switches=%u", spec->switches);
    }
    if (spec->switches && spec->switch_wait != INFINITE32) {
        buffer_add_char(&record->text, '@');
        duration_format(spec->switch_wait, DURATION_FULL, &record->text);
    }
}

static void add_file(struct record *record, const char *key, const struct pattern_values *values,
                     int fd)
{
    SCOPED_BUFFER(path);
    const char *pattern = job_file_pattern(values->job, fd);
    if (*pattern != '/')
        buffer_printf(&path, "%s/", text_or(values->job->spec->work_dir, "."));
    file_pattern_expand(pattern, values, &path);
    record_add_optional_line(record, key, buffer_text(&path));
}

static void add_work(struct record *record, const struct job *job, struct hostlist nodes)
{
    record_add_optional_line(record, "Command", text_or_null(job->spec->command));
    record_add_optional_line(record, "WorkDir", text_or_null(job->spec->work_dir));
    record_add_optional_line(record, "AdminComment", job->admin_comment);
    record_add_optional_line(record, "SystemComment", job->system_comment);
    record_add_optional_line(record, "Comment", job->spec->comment);
    record_add_optional_line(record, "Extra", job->spec->extra);
    if (job->spec->kind == JOB_KIND_BATCH) {
        struct pattern_values values = { .job = job,
                                         .step_id = STEP_BATCH,
                                         .node = nodes.count > 0 ? nodes.names[0] : NULL };
        add_file(record, "StdErr", &values, STDERR_FILENO);
        add_file(record, "StdIn", &values, STDIN_FILENO);
        add_file(record, "StdOut", &values, STDOUT_FILENO);
    }
    record_next_line(record);
    record_add(record, "Power=");
    add_gres_request(record, job->spec->gres, "TresPerJob");
}

static void add_notices(struct record *record, const struct job_spec *spec)
{
    if (spec->kill_on_invalid_dependency) /* spelt as in Slurm */
        record_add_optional_line(record, "KillOInInvalidDependent",
                                 spec->kill_on_invalid_dependency == CHOICE_YES ? "Yes" : "No");
    if (!spec->mail_types)
        return;
    record_add_optional_line(record, "MailUser", spec->mail_user);
    mail_types_format(spec->mail_types, record_key(record, "MailType"));
}

void job_record_print(const struct scontrol *self, const struct job *job,
                      const struct job_matcher *matcher, int64_t now)
{
    SCOPED_ARENA(arena);
    struct error ignored;
    struct hostlist nodes = { 0 };
    if (job->placement && hostlist_expand(job->placement->nodes, &arena, &nodes, &ignored) < 0)
        nodes.count = 0;

    bool details = self->details > 0;
    struct record record = record_begin(self->one_line);
    add_identity(&record, job, matcher);
    add_state(&record, job, details);
    add_times(&record, job, now);
    add_places(&record, job, nodes);
    add_counts(&record, job, nodes.count > 0);
    if (details && nodes.count > 0)
        add_shares(&record, job->placement, nodes);
    add_needs(&record, job);
    add_work(&record, job, nodes);
    add_notices(&record, job->spec);
    record_end(&record);
}
