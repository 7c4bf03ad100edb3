/* The columns of squeue. */
#include "cli/status/gres_columns.h"
#include "cli/status/job_row.h"
#include "schemas/settings/keys.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/tres.h"
#include "schemas/wire/wire.h"

#define FORMULA(name, ...) DEFINE_FORMULA(name, struct job_row, NEEDS(__VA_ARGS__))

FORMULA(origin_id, JOB(id), JOB(origin_cluster))
{
    if (row->job->origin_cluster)
        buffer_add_number(scratch, row->job->id / (LAST_JOB_ID + 1U));
    return text_cell(scratch->size ? buffer_text(scratch) : NULL);
}

static struct cell cluster_ids_cell(uint64_t siblings, struct buffer *scratch)
{
    for (; siblings; siblings &= siblings - 1)
        buffer_printf(scratch, "%s%d", scratch->size ? "," : "", __builtin_ctzll(siblings) + 1);
    return text_cell(scratch->size ? buffer_text(scratch) : NULL);
}

FORMULA(active_ids, JOB(active_siblings))
{
    return cluster_ids_cell(row->job->active_siblings, scratch);
}

FORMULA(viable_ids, JOB(viable_siblings))
{
    return cluster_ids_cell(row->job->viable_siblings, scratch);
}

FORMULA(long_state, JOB(state), JOB(special_exit), JOB(hold_reason), JOB(completing),
        JOB(site_stage), JOB(is_stopped))
{
    return text_cell(wire_enum_label(&job_state_enum, job_shown_state(row->job)));
}

FORMULA(short_state, JOB(state), JOB(special_exit), JOB(hold_reason), JOB(completing),
        JOB(site_stage), JOB(is_stopped))
{
    return text_cell(wire_enum_value(&job_state_enum, job_shown_state(row->job))->short_label);
}

FORMULA(state_and_flags, JOB(state), JOB(special_exit), JOB(hold_reason), JOB(completing),
        JOB(site_stage), JOB(is_stopped))
{
    buffer_add_text(scratch, wire_enum_label(&job_state_enum, row->job->state));
    if (job_shown_state(row->job) != row->job->state)
        buffer_printf(scratch, ",%s", wire_enum_label(&job_state_enum, job_shown_state(row->job)));
    return text_cell(buffer_text(scratch));
}

FORMULA(nodes_or_reason, JOB(state), JOB(special_exit), JOB(hold_reason), JOB(completing),
        JOB(reason), JOB(placement))
{
    switch (job_shown_state(row->job)) {
    case JOB_STATE_PENDING:
    case JOB_STATE_SPECIAL_EXIT:
    case JOB_STATE_RESV_DEL_HOLD:
    case JOB_STATE_FAILED:
    case JOB_STATE_TIMEOUT:
    case JOB_STATE_OUT_OF_MEMORY:
    case JOB_STATE_DEADLINE:
    case JOB_STATE_REVOKED:
        buffer_add_char(scratch, '(');
        buffer_add_text(scratch, wire_enum_label(&job_reason_enum, row->job->reason));
        buffer_add_char(scratch, ')');
        return text_cell(buffer_text(scratch));
    default:
        return row_nodes.get(row, scratch);
    }
}

FORMULA(het_ids, JOB(het_job_id), JOB(het_count))
{
    const struct job *job = row->job;
    if (!job->het_count)
        return (struct cell){ 0 };
    buffer_printf(scratch, "%u-%u", job->het_job_id, job->het_job_id + job->het_count - 1);
    return text_cell(buffer_text(scratch));
}

FORMULA(batch_host, JOB(state), JOB(placement), JOB(batch_node))
{
    const char *nodes = row_nodes.get(row, scratch).text;
    if (!nodes)
        return text_cell(NULL);
    SCOPED_ARENA(arena);
    struct hostlist all;
    struct error ignored;
    uint32_t place = row->job->batch_node;
    if (place && hostlist_expand(nodes, &arena, &all, &ignored) == 0 && place < all.count)
        buffer_add_text(scratch, all.names[place]);
    else
        hosts_add_first(nodes, scratch);
    return text_cell(buffer_text(scratch));
}

FORMULA(array_or_job_id, JOB(id), JOB(array_job_id))
{
    return number_cell(row->job->array_job_id ? row->job->array_job_id : row->job->id);
}

FORMULA(time_left, JOB(state), JOB(start_time), JOB(end_time), JOB(time_limit), JOB(suspend_time),
        JOB(suspended_seconds))
{
    struct cell limit = limit_cell(row->job->time_limit);
    if (!limit.set || limit.number == CELL_INFINITE)
        return limit;
    int64_t left = limit.number * 60 - row_time_used(row);
    return number_cell(left > 0 ? left : 0);
}

FORMULA(pending_time, JOB(state), JOB(submit_time), JOB(start_time))
{
    const struct job *job = row->job;
    bool waits = job->state == JOB_STATE_PENDING || !job->start_time;
    return number_cell((waits ? row->view->now : job->start_time) - job->submit_time);
}

/* A job that was cancelled while it waited is shown to have started as it ended. */
FORMULA(start_time, JOB(state), JOB(start_time), JOB(end_time))
{
    const struct job *job = row->job;
    bool never_ran = !job->start_time && job_state_has_ended(job->state);
    return optional_cell(never_ran ? job->end_time : job->start_time);
}

/* Under --priority a partition's tier counts before any job's priority. */
static int64_t priority_rank(const struct job_row *row)
{
    return (int64_t)row->priority_tier * ((int64_t)UINT32_MAX + 1) + row->job->priority;
}

FORMULA(priority, JOB(priority))
{
    if (!row->priority_tier)
        return number_cell(row->job->priority);
    buffer_add_number(scratch, row->job->priority);
    return spelled_cell(priority_rank(row), buffer_text(scratch));
}

FORMULA(priority_fraction, JOB(priority))
{
    buffer_printf(scratch, "%.14f", row->job->priority / (double)UINT32_MAX);
    return spelled_cell(priority_rank(row), buffer_text(scratch));
}

static struct cell size_cell(const struct job_row *row, uint64_t mebibytes, struct buffer *scratch)
{
    if (mebibytes == INFINITE64)
        mebibytes = 0; /* as --mem=0 asked for it */
    amount_format(mebibytes, 'M', row->view->units, scratch);
    return spelled_cell((int64_t)mebibytes, buffer_text(scratch));
}

FORMULA(min_memory, JOB(memory_per_node), JOB(memory_per_cpu))
{
    const struct job *job = row->job;
    return size_cell(row, job->memory_per_cpu ? job->memory_per_cpu : job->memory_per_node,
                     scratch);
}

FORMULA(min_tmp_disk, SPEC(tmp_disk))
{
    return size_cell(row, row->spec->tmp_disk, scratch);
}

FORMULA(cpus_per_task, SPEC(cpus_per_task))
{
    return number_cell(row->spec->cpus_per_task ? row->spec->cpus_per_task : 1);
}

FORMULA(min_cpus, SPEC(min_cpus), SPEC(cpus_per_task), SPEC(tasks_per_node), SPEC(overcommit))
{
    const struct job_spec *spec = row->spec;
    int64_t cpus = cpus_per_task.get(row, scratch).number;
    if (spec->tasks_per_node && !spec->overcommit)
        cpus *= spec->tasks_per_node;
    return number_cell(spec->min_cpus > cpus ? spec->min_cpus : cpus);
}

FORMULA(max_nodes, JOB(state), JOB(node_count), SPEC(max_nodes))
{
    bool is_range = row->job->state == JOB_STATE_PENDING && row->spec->max_nodes;
    return number_cell(is_range ? row->spec->max_nodes : row->job->node_count);
}

FORMULA(sharing, SPEC(sharing))
{
    return text_cell(row->spec->sharing == SHARING_EXCLUSIVE       ? "NO"
                     : row->spec->sharing == SHARING_USER          ? "USER"
                     : row->spec->sharing == SHARING_OVERSUBSCRIBE ? "YES"
                                                                   : "OK");
}

FORMULA(sockets_cores_threads, SPEC(sockets_per_node), SPEC(cores_per_socket),
        SPEC(threads_per_core))
{
    const uint32_t counts[] = { row->spec->sockets_per_node, row->spec->cores_per_socket,
                                row->spec->threads_per_core };
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        buffer_add_text(scratch, i ? ":" : "");
        if (counts[i])
            buffer_add_number(scratch, counts[i]);
        else
            buffer_add_char(scratch, '*');
    }
    return text_cell(buffer_text(scratch));
}

FORMULA(switch_wait, SPEC(switch_wait))
{
    return number_cell(row->spec->switch_wait == INFINITE32 ? 0 : row->spec->switch_wait);
}

FORMULA(is_batch, SPEC(kind))
{
    return number_cell(row->spec->kind == JOB_KIND_BATCH);
}

FORMULA(is_held, SPEC(hold))
{
    return number_cell(row->spec->hold != HOLD_NONE);
}

#define TRES_FIELDS                                                                    \
    JOB(state), JOB(placement), JOB(request_cpus), JOB(request_nodes), JOB(cpu_count), \
        JOB(node_count), JOB(memory_per_node), JOB(memory_per_cpu), JOB(request_tres), \
        JOB(request_gpus), JOB(memory_per_gpu), JOB(is_weighted), JOB(request_billing)

FORMULA(requested_tres, TRES_FIELDS)
{
    struct tres tres = tres_requested(row->job);
    tres_format(&tres, TRES_BY_ID, scratch);
    return text_cell(buffer_text(scratch));
}

FORMULA(allocated_tres, TRES_FIELDS)
{
    struct tres tres = tres_placed(row->job->state == JOB_STATE_PENDING ? NULL : row->placement);
    tres_format(&tres, TRES_BY_ID, scratch);
    return text_cell(buffer_text(scratch));
}

FORMULA(current_tres, TRES_FIELDS)
{
    bool is_placed = row_nodes.get(row, scratch).set;
    return (is_placed ? allocated_tres : requested_tres).get(row, scratch);
}

// clang-format off
static const struct column columns[] = {
    { 'a', "Account", "ACCOUNT", &cell_text, FROM(SPEC(account)), NIL, "account", "who is charged" },
    { 0, "AccrueTime", "ACCRUE_TIME", &cell_time, FROM(JOB(accrue_time)), "N/A", "accrue_time", "since when its wait counts" },
    { 0, "admin_comment", "ADMIN_COMMENT", &cell_text, FROM(JOB(admin_comment)), NIL, "admin_comment", "an operator's remark" },
    { 0, "AllocNodes", "ALLOC_NODES", &cell_text, FROM(SPEC(submit_host)), NIL, "allocating_node", "the host that it was submitted on" },
    { 'F', "ArrayJobID", "ARRAY_JOB_ID", &cell_number, BY(array_or_job_id), NULL, NULL, "the id of its array, or its own" },
    { 'K', "ArrayTaskID", "ARRAY_TASK_ID", &cell_number, BY(row_array_tasks), "N/A", NULL, "its index or indices in an array" },
    { 0, "BatchFlag", "BATCH_FLAG", &cell_flag, BY(is_batch), NULL, "batch_flag", "1 for a script" },
    { 'B', "BatchHost", "EXEC_HOST", &cell_hosts, BY(batch_host), "n/a", "batch_host", "the node of its script" },
    { 0, "Cluster", "CLUSTER", &cell_text, BY(row_cluster), NULL, "cluster", "its cluster" },
    { 'o', "Command", "COMMAND", &cell_text, FROM(SPEC(command)), NIL, "command", "the script or program" },
    { 'k', "Comment", "COMMENT", &cell_text, FROM(SPEC(comment)), NIL, "comment", "--comment" },
    { 'O', "Contiguous", "CONTIGUOUS", &cell_flag, FROM(SPEC(contiguous)), NULL, "contiguous", "1 for --contiguous" },
    { 0, "cpus-per-task", "CPUS_PER_TASK", &cell_optional, BY(cpus_per_task), NULL, "cpus_per_task", "--cpus-per-task" },
    { 0, "DerivedEC", "DERIVED_EC", &cell_status, FROM(JOB(derived_status)), NULL, "derived_exit_code", "the highest wait status of its steps" },
    { 0, "EligibleTime", "ELIGIBLE_TIME", &cell_time, FROM(JOB(eligible_time)), "N/A", "eligible_time", "since when it could have started" },
    { 'e', "EndTime", "END_TIME", &cell_time, FROM(JOB(end_time)), "N/A", "end_time", "when it ended, or will reach its limit" },
    { 'x', "ExcNodes", "EXC_NODES", &cell_hosts, FROM(SPEC(excluded_nodes)), NULL, "excluded_nodes", "--exclude" },
    { 0, "exit_code", "EXIT_CODE", &cell_status, FROM(JOB(wait_status)), NULL, "exit_code", "its wait status" },
    { 0, "Extra", "EXTRA", &cell_text, FROM(SPEC(extra)), NIL, "extra", "--extra" },
    { 'f', "Feature", "FEATURES", &cell_text, FROM(SPEC(features)), NIL, "features", "--constraint" },
    { 'G', "GroupID", "GROUP", &cell_number, FROM(JOB(gid)), NULL, "group_id", "its gid" },
    { 'g', "GroupName", "GROUP", &cell_text, FROM(JOB(group)), NIL, "group_name", "its group" },
    { 0, "HetJobID", "HET_JOB_ID", &cell_optional, FROM(JOB(het_job_id)), "N/A", "het_job_id", "the first component of its heterogeneous job" },
    { 0, "HetJobOffset", "HET_JOB_OFFSET", &cell_optional, BY(row_het_offset), "N/A", "het_job_offset", "its place among the components" },
    { 'i', "JobArrayID", "JOBID", &cell_number, BY(row_id), NULL, NULL, "its id, as 17, 17_3 or 17_[4-9]" },
    { 'A', "JobID", "JOBID", &cell_number, FROM(JOB(id)), NULL, "job_id", "its id, as a plain number" },
    { 0, "MaxCPUs", "MAX_CPUS", &cell_optional, FROM(JOB(cpu_count)), NULL, "max_cpus", "the most CPUs that it takes" },
    { 0, "MaxNodes", "MAX_NODES", &cell_optional, BY(max_nodes), NULL, "max_nodes", "the most nodes that it takes" },
    { 'c', "MinCpus", "MIN_CPUS", &cell_optional, BY(min_cpus), NULL, "minimum_cpus_per_node", "the CPUs that it needs on each node" },
    { 'm', "MinMemory", "MIN_MEMORY", &cell_number, BY(min_memory), NULL, NULL, "its memory, for each node or each CPU" },
    { 'd', "MinTmpDisk", "MIN_TMP_DISK", &cell_optional, BY(min_tmp_disk), NULL, "minimum_tmp_disk_per_node", "--tmp" },
    { 'j', "Name", "NAME", &cell_text, FROM(SPEC(name)), NIL, "name", "its name" },
    { 'y', "Nice", "NICE", &cell_number, FROM(SPEC(nice)), NULL, "nice", "--nice" },
    { 'N', "NodeList", "NODELIST", &cell_hosts, BY(row_nodes), NULL, "nodes", "where it runs or ran" },
    { 0, "NTPerNode", "NTASKS_PER_NODE", &cell_optional, FROM(SPEC(tasks_per_node)), NULL, "tasks_per_node", "--ntasks-per-node" },
    { 'I', "Cores", "CORES_PER_SOCKET", &cell_optional, FROM(SPEC(cores_per_socket)), "*", "cores_per_socket", "--cores-per-socket" },
    { 0, "NTPerCore", "NTASKS_PER_CORE", &cell_optional, FROM(SPEC(tasks_per_core)), "N/A", "tasks_per_core", "--ntasks-per-core" },
    { 0, "NTPerSocket", "NTASKS_PER_SOCKET", &cell_optional, FROM(SPEC(tasks_per_socket)), "N/A", "tasks_per_socket", "--ntasks-per-socket" },
    { 0, "Prefer", "PREFER", &cell_text, FROM(SPEC(preferred)), NIL, "prefer", "--prefer" },
    { 0, "ReqSwitch", "REQ_SWITCH", &cell_number, FROM(SPEC(switches)), NULL, "required_switches", "the count of --switches" },
    { 'z', "SCT", "S:C:T", &cell_text, BY(sockets_cores_threads), "*:*:*", NULL, "-B" },
    { 'H', "Sockets", "SOCKETS_PER_NODE", &cell_optional, FROM(SPEC(sockets_per_node)), "*", "sockets_per_node", "--sockets-per-node" },
    { 'J', "Threads", "THREADS_PER_CORE", &cell_optional, FROM(SPEC(threads_per_core)), "*", "threads_per_core", "--threads-per-core" },
    { 0, "Wait4Switch", "WAIT4SWITCH", &cell_seconds, BY(switch_wait), NULL, "maximum_switch_wait_time", "the time of --switches" },
    { 'C', "NumCPUs", "CPUS", &cell_optional, FROM(JOB(cpu_count)), NULL, "cpus", "the CPUs that it has or needs" },
    { 'D', "NumNodes", "NODES", &cell_optional, FROM(JOB(node_count)), NULL, "node_count", "the nodes that it has or needs" },
    { 0, "NumTasks", "TASKS", &cell_optional, FROM(JOB(task_count)), NULL, "tasks", "its tasks" },
    { 'h', "OverSubscribe", "OVER_SUBSCRIBE", &cell_text, BY(sharing), NULL, NULL, "who may share its nodes: OK, NO, USER or YES" },
    { 'P', "Partition", "PARTITION", &cell_text, BY(row_partition), NULL, "partition", "where it runs or may run" },
    { 0, "PendingTime", "PENDING_TIME", &cell_number, BY(pending_time), NULL, NULL, "the seconds that it has waited" },
    { 'p', "Priority", "PRIORITY", &cell_number, BY(priority_fraction), NULL, NULL, "its priority, from 0 to 1" },
    { 'Q', "PriorityLong", "PRIORITY", &cell_number, BY(priority), NULL, NULL, "its priority, as a whole number" },
    { 'q', "QOS", "QOS", &cell_text, FROM(SPEC(qos)), NIL, "qos", "its quality of service" },
    { 'r', "Reason", "REASON", &cell_text, BY(row_reason), NULL, "state_reason", "why it waits or failed" },
    { 'R', "ReasonList", "NODELIST(REASON)", &cell_hosts, BY(nodes_or_reason), NULL, NULL, "its nodes, or why it waits or failed" },
    { 'n', "ReqNodes", "REQ_NODES", &cell_hosts, FROM(SPEC(required_nodes)), NULL, "required_nodes", "--nodelist" },
    { 0, "Deadline", "DEADLINE", &cell_time, FROM(SPEC(deadline)), "N/A", "deadline", "--deadline" },
    { 'E', "Dependency", "DEPENDENCY", &cell_text, FROM(JOB(dependency)), NIL, "dependency", "what it still waits for" },
    { 'W', "Licenses", "LICENSES", &cell_text, FROM(SPEC(licenses)), NIL, "licenses", "--licenses" },
    { 0, "MinTime", "TIME_MIN", &cell_minutes, FROM(SPEC(time_min)), NULL, "time_minimum", "--time-min" },
    { 0, "Requeue", "REQUEUE", &cell_flag, FROM(JOB(may_requeue)), NULL, "requeue", "1 if it may run again after a failure" },
    { 0, "RestartCnt", "RESTART_COUNT", &cell_number, FROM(JOB(restarts)), NULL, "restart_cnt", "its earlier runs" },
    { 'Y', "SchedNodes", "SCHEDNODES", &cell_hosts, FROM(JOB(planned_nodes)), NIL, "scheduled_nodes", "where it is expected to run" },
    { 'S', "StartTime", "START_TIME", &cell_time, BY(start_time), "N/A", "start_time", "when it started, or is expected to" },
    { 'T', "State", "STATE", &cell_text, BY(long_state), NULL, NULL, "its state, as RUNNING" },
    { 't', "StateCompact", "ST", &cell_text, BY(short_state), NULL, NULL, "its state, as R" },
    { 0, "STDERR", NULL, &cell_text, BY(row_error), NIL, "standard_error", "the file of its errors" },
    { 0, "STDIN", NULL, &cell_text, BY(row_input), NIL, "standard_input", "the file of its input" },
    { 0, "STDOUT", NULL, &cell_text, BY(row_output), NIL, "standard_output", "the file of its output" },
    { 'V', "SubmitTime", "SUBMIT_TIME", &cell_time, FROM(JOB(submit_time)), "N/A", "submit_time", "when it was submitted" },
    { 'L', "TimeLeft", "TIME_LEFT", &cell_seconds, BY(time_left), "NOT_SET", NULL, "how long it may yet run" },
    { 'l', "TimeLimit", "TIME_LIMIT", &cell_minutes, FROM(JOB(time_limit)), "NOT_SET", "time_limit", "how long it may run" },
    { 'M', "TimeUsed", "TIME", &cell_seconds, BY(row_elapsed), NULL, NULL, "how long it has run" },
    { 0, "tres-alloc", "TRES_ALLOC", &cell_text, BY(current_tres), NULL, NULL, "the resources that it has or needs" },
    { 'U', "UserID", "UID", &cell_number, FROM(JOB(uid)), NULL, "user_id", "its owner's uid" },
    { 'u', "UserName", "USER", &cell_text, FROM(JOB(user)), NIL, "user_name", "its owner" },
    { 'v', "Reservation", "RESERVATION", &cell_text, FROM(JOB(reservation)), NIL, "resv_name", "--reservation" },
    { 'w', "WCKey", "WCKEY", &cell_text, FROM(SPEC(wckey)), NIL, "wckey", "--wckey" },
    { 'Z', "WorkDir", "WORK_DIR", &cell_text, FROM(SPEC(work_dir)), NIL, "current_working_directory", "where it runs" },

    { 0, "AllocSID", "ALLOC_SID", &cell_number, NEVER_SET, NULL, NULL, LACKED },
    { 0, "AssocID", "ASSOC_ID", &cell_number, NEVER_SET, NULL, "association_id", LACKED },
    { 0, "BoardsPerNode", "BOARDS_PER_NODE", &cell_number, NEVER_SET, NULL, NULL, LACKED },
    { 0, "BurstBuffer", "BURST_BUFFER", &cell_text, NEVER_SET, NIL, "burst_buffer", LACKED },
    { 0, "BurstBufferState", "BURST_BUFFER_STATE", &cell_text, NEVER_SET, NIL, "burst_buffer_state", LACKED },
    { 0, "ClusterFeature", "CLUSTER_FEATURES", &cell_text, FROM(SPEC(cluster_features)), NIL, "cluster_features", "what it asks of a cluster" },
    { 0, "Container", "CONTAINER", &cell_text, NEVER_SET, NIL, "container", LACKED },
    { 0, "ContainerID", "CONTAINERID", &cell_text, NEVER_SET, NIL, "container_id", LACKED },
    { 'X', "CoreSpec", "CORE_SPEC", &cell_optional, FROM(SPEC(core_spec)), "N/A", "core_spec", "--core-spec" },
    { 0, "cpus-per-tres", "CPUS_PER_TRES", &cell_text, BY(row_cpus_per_gres), "N/A", "cpus_per_tres", "its --cpus-per-gpu" },
    { 0, "DelayBoot", "DELAY_BOOT", &cell_minutes, NEVER_SET, NULL, "delay_boot", LACKED },
    { 0, "gres", "TRES_PER_NODE", &cell_text, BY(row_gres_per_node), "N/A" },
    { 0, "HetJobIDSet", "HET_JOB_ID_SET", &cell_text, BY(het_ids), "N/A", "het_job_id_set", "the ids of all the components" },
    { 0, "LastSchedEval", "LAST_SCHED_EVAL", &cell_time, NEVER_SET, "N/A", "last_sched_evaluation", LACKED },
    { 0, "MCSLabel", "MCSLABEL", &cell_text, FROM(SPEC(mcs_label)), NIL, "mcs_label", "its security label" },
    { 0, "mem-per-tres", "MEM_PER_TRES", &cell_text, BY(row_memory_per_gres), "N/A", "memory_per_tres", "its --mem-per-gpu" },
    { 0, "Network", "NETWORK", &cell_text, NEVER_SET, NIL, "network", LACKED },
    { 0, "NTPerBoard", "NTASKS_PER_BOARD", &cell_optional, NEVER_SET, NULL, "tasks_per_board", LACKED },
    { 0, "Origin", "ORIGIN", &cell_text, FROM(JOB(origin_cluster)), "NA", "federation_origin", "where a federated job was submitted" },
    { 0, "OriginRaw", "ORIGIN_RAW", &cell_text, BY(origin_id), "NA", NULL, "that cluster's id" },
    { 0, "PreemptTime", "PREEMPT_TIME", &cell_time, FROM(JOB(preempt_time)), "N/A", "preempt_time", "when its grace time began" },
    { 0, "Profile", "PROFILE", &cell_text, NEVER_SET, "NotSet", NULL, LACKED },
    { 0, "Reboot", "REBOOT", &cell_flag, NEVER_SET, NULL, "reboot", LACKED },
    { 0, "ResizeTime", "RESIZE_TIME", &cell_time, NEVER_SET, "N/A", "resize_time", LACKED },
    { 's', "SelectJobInfo", "", &cell_text, NEVER_SET, NULL, NULL, LACKED },
    { 0, "SiblingsActive", "ACTIVE_SIBLINGS", &cell_text, FROM(JOB(active_names)), "NA", "federation_siblings_active", "the clusters where it waits or runs" },
    { 0, "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", &cell_text, BY(active_ids), "NA", NULL, "their ids" },
    { 0, "SiblingsViable", "VIABLE_SIBLINGS", &cell_text, FROM(JOB(viable_names)), "NA", "federation_siblings_viable", "the clusters that may run it" },
    { 0, "SiblingsViableRaw", "VIABLE_SIBLINGS_RAW", &cell_text, BY(viable_ids), "NA", NULL, "their ids" },
    { 0, "SPerBoard", "SOCKETS_PER_BOARD", &cell_number, NEVER_SET, NULL, "sockets_per_board", LACKED },
    { 0, "system_comment", "SYSTEM_COMMENT", &cell_text, FROM(JOB(system_comment)), NIL, "system_comment", "a remark of the site's programs" },
    { 0, "tres-bind", "TRES_BIND", &cell_text, BY(row_gres_bind), "N/A", "tres_bind", "its --gpu-bind" },
    { 0, "tres-freq", "TRES_FREQ", &cell_text, NEVER_SET, "N/A", "tres_freq", LACKED },
    { 0, "tres-per-job", "TRES_PER_JOB", &cell_text, BY(row_gres_per_job), "N/A", "tres_per_job", "the GPUs that it asked for in all" },
    { 'b', "tres-per-node", "TRES_PER_NODE", &cell_text, BY(row_gres_per_node), "N/A", "tres_per_node", "the generic resources that it asked for on each node" },
    { 0, "tres-per-socket", "TRES_PER_SOCKET", &cell_text, BY(row_gres_per_socket), "N/A", "tres_per_socket", "those for each socket" },
    { 0, "tres-per-task", "TRES_PER_TASK", &cell_text, BY(row_gres_per_task), "N/A", "tres_per_task", "those for each task" },

    { .type = &cell_optional, FROM(JOB(array_job_id)), .json = "array_job_id" },
    { .type = &cell_optional, FROM(JOB(array_throttle)), .json = "array_max_tasks" },
    { .type = &cell_optional, BY(row_task_id), .json = "array_task_id" },
    { .type = &cell_text, BY(row_pending_tasks), .json = "array_task_string" },
    { .type = &cell_text, FROM(JOB(failed_node)), .json = "failed_node" },
    { .type = &cell_flag, BY(is_held), .json = "hold" },
    { .type = &cell_words, BY(state_and_flags), .json = "job_state" },
    { .type = &cell_optional, FROM(JOB(memory_per_cpu)), .json = "memory_per_cpu" },
    { .type = &cell_optional, FROM(JOB(memory_per_node)), .json = "memory_per_node" },
    { .type = &cell_optional, FROM(JOB(priority)), .json = "priority" },
    { .type = &cell_text, FROM(SPEC(submit_line)), .json = "submit_line" },
    { .type = &cell_text, BY(allocated_tres), .json = "tres_alloc_str" },
    { .type = &cell_text, BY(requested_tres), .json = "tres_req_str" },
};
// clang-format on

const struct column_table queue_columns = { columns, COUNT_OF(columns), "job" };
