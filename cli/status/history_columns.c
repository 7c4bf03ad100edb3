/* The columns of sacct, and its JSON. */
#include "broker/runtime/clock.h"
#include "cli/status/history.h"
#include "cli/status/history_usage.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/job_name.h"
#include "schemas/values/job_use.h"
#include "schemas/values/tres.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <sys/param.h>
#include <time.h>

#define FORMULA(name) DEFINE_FORMULA(name, struct job_row, NULL)
#define EITHER(member) (row->step ? row->step->member : row->job->member)

static bool has_started(const struct job_row *row)
{
    return row->step || (row->job->state != JOB_STATE_PENDING && row->placement);
}

FORMULA(raw_id)
{
    buffer_add_number(scratch, row->job->id);
    if (row->step) {
        buffer_add_char(scratch, '.');
        step_id_format(row->step->id, scratch);
    }
    return text_cell(buffer_text(scratch));
}

/* An s, then the run's serial in thirteen digits of Crockford's base 32. */
FORMULA(sluid)
{
    buffer_add_char(scratch, 's');
    for (int shift = 60; shift >= 0; shift -= 5)
        buffer_add_char(scratch,
                        "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[row->job->serial >> shift & 31]);
    if (row->step) {
        buffer_add_char(scratch, '.');
        step_id_format(row->step->id, scratch);
    }
    return text_cell(buffer_text(scratch));
}

FORMULA(name)
{
    return text_cell(row->step ? row->step->name : row->spec->name);
}

FORMULA(submit_line)
{
    return text_cell(row->step ? row->step->submit_line : row->spec->submit_line);
}

FORMULA(bare_state)
{
    return text_cell(wire_enum_label(&job_state_enum, row_state(row)));
}

/* A step that ended with its job has no canceller of its own, which its record spells as 0. */
FORMULA(state)
{
    buffer_add_text(scratch, wire_enum_label(&job_state_enum, row_state(row)));
    if (row_state(row) == JOB_STATE_CANCELLED &&
        (!row->step || (row->step->cancelled_by && row->step->id != STEP_BATCH)))
        buffer_printf(scratch, " by %u", EITHER(cancelled_by));
    return text_cell(buffer_text(scratch));
}

/* A waiting job's reason is never stored, so all but a past limit follow from the request. */
static enum job_reason obstacle_to(const struct job *job)
{
    const struct job_spec *spec = job->spec;
    if (!spec)
        return JOB_REASON_NONE;
    if (job->state == JOB_STATE_PENDING && spec->hold != HOLD_NONE)
        return spec->hold == HOLD_USER ? JOB_REASON_HELD_USER : JOB_REASON_HELD_ADMIN;
    if (job->last_obstacle)
        return job->last_obstacle;
    if (!text_is_empty(spec->dependency) &&
        (!job->eligible_time || job->eligible_time > MAX(job->submit_time, spec->begin)))
        return JOB_REASON_DEPENDENCY;
    return spec->begin > job->submit_time ? JOB_REASON_BEGIN_TIME : JOB_REASON_NONE;
}

const char *history_obstacle(const struct job *job)
{
    return wire_enum_label(&job_reason_enum, obstacle_to(job));
}

FORMULA(obstacle)
{
    return text_cell(history_obstacle(row->job));
}

const char *history_starter(const struct job *job)
{
    if (job->origin == JOB_ORIGIN_IMPORTED || !job_stretch_count(job))
        return NULL;
    if (job->backfilled)
        return "SchedBackfill";
    bool is_batch = !job->spec || job->spec->kind == JOB_KIND_BATCH;
    return !is_batch && job->start_time == job->submit_time ? "SchedSubmit" : "SchedMain";
}

FORMULA(flags)
{
    const char *starter = history_starter(row->job);
    if (starter)
        buffer_printf(scratch, "%s,StartReceived", starter);
    return text_cell(starter ? buffer_text(scratch) : NULL);
}

/* The owner of an imported job may be unknown here. */
static struct cell id_cell(uint32_t id)
{
    return id == INFINITE32 ? (struct cell){ 0 } : number_cell(id);
}

FORMULA(uid)
{
    return id_cell(row->job->uid);
}

FORMULA(gid)
{
    return id_cell(row->job->gid);
}

FORMULA(exit_code)
{
    return number_cell(EITHER(wait_status));
}

FORMULA(cpus)
{
    return number_cell(EITHER(cpu_count));
}

FORMULA(node_count)
{
    return number_cell(EITHER(node_count));
}

FORMULA(allocated_nodes)
{
    return number_cell(has_started(row) ? EITHER(node_count) : 0);
}

FORMULA(requested_cpus)
{
    return number_cell(row->step ? row->step->cpu_count : (int64_t)tres_requested(row->job).cpus);
}

FORMULA(requested_nodes)
{
    return number_cell(row->step ? row->step->node_count : (int64_t)tres_requested(row->job).nodes);
}

/* How much --mem=0 comes to is known once the job has its nodes. */
static struct tres tres_asked(const struct job_row *row)
{
    struct tres tres = tres_requested(row->job);
    if (row->job->memory_per_node == INFINITE64 && has_started(row))
        tres.memory = tres_placed(row->job->placement).memory;
    return tres;
}

FORMULA(requested_memory)
{
    amount_format(tres_asked(row).memory, 'M', row->view->units, scratch);
    return text_cell(buffer_text(scratch));
}

static struct tres tres_allocated(const struct job_row *row)
{
    struct tres tres = tres_placed(has_started(row) ? row->placement : NULL);
    if (row->step)
        tres.billing = 0;
    return tres;
}

/* The shared spelling, with the memory rewritten in the units that were asked for. */
static struct cell tres_cell(const struct job_row *row, struct tres tres, struct buffer *scratch)
{
    SCOPED_BUFFER(plain);
    tres_format(&tres, TRES_BY_NAME, &plain);
    const char *rest = buffer_text(&plain), *memory = strstr(rest, "mem=");
    if (memory) {
        buffer_add(scratch, rest, (size_t)(memory - rest) + strlen("mem="));
        amount_format(tres.memory, 'M', row->view->units, scratch);
        rest = strchrnul(memory, ',');
    }
    buffer_add_text(scratch, rest);
    return text_cell(buffer_text(scratch));
}

FORMULA(requested_tres)
{
    return tres_cell(row, tres_asked(row), scratch);
}

FORMULA(allocated_tres)
{
    return tres_cell(row, tres_allocated(row), scratch);
}

FORMULA(submit_time)
{
    return optional_cell(row->step ? row->step->start_time : row->job->submit_time);
}

FORMULA(eligible_time)
{
    return optional_cell(row->step ? row->step->start_time : row->job->eligible_time);
}

FORMULA(start_time)
{
    if (has_started(row))
        return optional_cell(EITHER(start_time));
    return (struct cell){ .text = job_state_has_ended(row->job->state) ? "None" : NULL };
}

FORMULA(end_time)
{
    return optional_cell(job_state_has_ended(row_state(row)) ? EITHER(end_time) : 0);
}

FORMULA(time_suspended)
{
    return number_cell(row_time_suspended(row));
}

FORMULA(cpu_time)
{
    if (row->step || !row->job->earlier_sizes_count)
        return number_cell(row_time_used(row) * EITHER(cpu_count));
    int64_t end = job_state_has_ended(row->job->state) ? row->job->end_time : row->view->now;
    return number_cell(
        (int64_t)job_use_of(row->job, "cpu", row->job->start_time, end, row->view->now));
}

FORMULA(planned)
{
    const struct job *job = row->job;
    int64_t until = has_started(row)                  ? job->start_time
                    : job_state_has_ended(job->state) ? job->end_time
                                                      : row->view->now;
    return number_cell(job->eligible_time && until > job->eligible_time ? until - job->eligible_time
                                                                        : 0);
}

FORMULA(planned_cpu)
{
    return number_cell(planned.get(row, scratch).number * (int64_t)tres_requested(row->job).cpus);
}

FORMULA(time_limit)
{
    duration_format_minutes(row->job->time_limit, DURATION_FULL, scratch);
    struct cell cell = limit_cell(row->job->time_limit);
    cell.text = buffer_text(scratch);
    return cell;
}

FORMULA(layout)
{
    enum distribution how = row->step->distribution ? row->step->distribution : DISTRIBUTION_BLOCK;
    if (row->step->id == STEP_BATCH)
        return text_cell("Unknown");
    buffer_add_text(scratch, wire_enum_label(&distribution_enum, how));
    scratch->data[0] = (char)toupper((unsigned char)scratch->data[0]);
    return text_cell(buffer_text(scratch));
}

#define JOBS ONLY_WITH(job_row, allocation)
#define STEPS ONLY_WITH(job_row, step)

/* An abbreviation means the first name that begins with it. */
// clang-format off
static const struct column columns[] = {
    { 0, "Account", NULL, &cell_text, FROM(SPEC(account)), NULL, "account", "who is charged", 10 },
    { 0, "AdminComment", NULL, &cell_text, FROM(JOB(admin_comment)), NULL, "comment.administrator", "an operator's remark", 15, JOBS },
    { 0, "AllocCPUS", NULL, &cell_number, BY(cpus), NULL, NULL, "the CPUs that it has or needs", 10 },
    { 0, "AllocNodes", NULL, &cell_number, BY(allocated_nodes), NULL, "allocation_nodes", "the nodes that it was given", 10 },
    { 0, "AllocTRES", NULL, &cell_text, BY(allocated_tres), NULL, NULL, "the resources that it was given", 10 },
    { 0, "AssocID", NULL, &cell_number, FROM(JOB(association_id)), NULL, "association.id", "the id of its association", 7 },
    { 0, "AveCPU", NULL, &cell_text, BY(mean_cpu), NULL, NULL, "the mean CPU time of a step's tasks", 10 },
    { 0, "AveCPUFreq", NULL, &cell_number, NEVER_SET, "0", NULL, LACKED, 10, STEPS },
    { 0, "AveDiskRead", NULL, &cell_text, BY(mean_read), NULL, NULL, "the mean bytes read of a step's tasks", 14 },
    { 0, "AveDiskWrite", NULL, &cell_text, BY(mean_written), NULL, NULL, "the mean bytes written of a step's tasks", 14 },
    { 0, "AvePages", NULL, &cell_text, BY(mean_pages), NULL, NULL, "the mean page faults of a step's tasks", 10 },
    { 0, "AveRSS", NULL, &cell_text, BY(mean_memory), NULL, NULL, "the mean resident size of a step's tasks", 10 },
    { 0, "AveVMSize", NULL, &cell_text, BY(mean_virtual), NULL, NULL, "the mean virtual size of a step's tasks", 10 },
    { 0, "BlockID", NULL, &cell_text, NEVER_SET, NULL, "block", LACKED, 16 },
    { 0, "Cluster", NULL, &cell_text, BY(row_cluster), NULL, "cluster", "its cluster", 10 },
    { 0, "Comment", NULL, &cell_text, FROM(SPEC(comment)), NULL, "comment.job", "--comment", 14, JOBS },
    { 0, "Constraints", NULL, &cell_text, FROM(SPEC(features)), NULL, "constraints", "--constraint", 19, JOBS },
    { 0, "ConsumedEnergy", NULL, &cell_number, NEVER_SET, "0", NULL, LACKED, 14 },
    { 0, "ConsumedEnergyRaw", NULL, &cell_number, NEVER_SET, "0", NULL, LACKED, 17 },
    { 0, "Container", NULL, &cell_text, NEVER_SET, NULL, "container", LACKED, 19 },
    { 0, "CPUTime", NULL, &cell_elapsed, BY(cpu_time), NULL, NULL, "Elapsed times its CPUs", 10 },
    { 0, "CPUTimeRAW", NULL, &cell_number, BY(cpu_time), NULL, NULL, "the same in seconds", 10 },
    { 0, "DBIndex", NULL, &cell_number, FROM(JOB(serial)), NULL, NULL, "the serial of its run", -10 },
    { 0, "DerivedExitCode", NULL, &cell_exit_code, FROM(JOB(derived_status)), NULL, "derived_exit_code", "the highest ExitCode of its steps", 15, JOBS },
    { 0, "Elapsed", NULL, &cell_elapsed, BY(row_elapsed), NULL, "time.elapsed", "how long it ran", 10 },
    { 0, "ElapsedRaw", NULL, &cell_number, BY(row_elapsed), NULL, NULL, "the same in seconds", 10 },
    { 0, "Eligible", NULL, &cell_date, BY(eligible_time), "Unknown", "time.eligible", "since when it could have started", 19 },
    { 0, "End", NULL, &cell_date, BY(end_time), "Unknown", "time.end", "when it ended", 19 },
    { 0, "ExitCode", NULL, &cell_exit_code, BY(exit_code), NULL, "exit_code", "its exit code, and the signal that ended it", 8 },
    { 0, "Extra", NULL, &cell_text, FROM(SPEC(extra)), NULL, "extra", "--extra", 14, JOBS },
    { 0, "FailedNode", NULL, &cell_text, FROM(JOB(failed_node)), NULL, "failed_node", "the node whose loss ended it", 10, JOBS },
    { 0, "Flags", NULL, &cell_words, BY(flags), NULL, "flags", "what started it", 19, JOBS },
    { 0, "GID", NULL, &cell_number, BY(gid), NULL, NULL, "its gid", 6, JOBS },
    { 0, "Group", NULL, &cell_text, FROM(JOB(group)), NULL, "group", "its group", 9, JOBS },
    { 0, "JobID", NULL, &cell_text, BY(row_id), NULL, NULL, "its id, as 17, 17_3 or 17_3.batch", -12 },
    { 0, "JobIDRaw", NULL, &cell_text, BY(raw_id), NULL, NULL, "its id, with a plain number for a task of an array", -12 },
    { 0, "JobName", NULL, &cell_text, BY(name), NULL, "name", "its name", 10 },
    { 0, "Layout", NULL, &cell_text, BY(layout), NULL, NULL, "how a step's ranks were dealt to nodes", 9, STEPS },
    { 0, "Licenses", NULL, &cell_text, FROM(SPEC(licenses)), NULL, "licenses", "--licenses", 10, JOBS },
    { 0, "MaxDiskRead", NULL, &cell_text, BY(most_read), NULL, NULL, "the bytes read of the task with the most", 12 },
    { 0, "MaxDiskReadNode", NULL, &cell_text, BY(most_read_node), NULL, NULL, "on which node", 15 },
    { 0, "MaxDiskReadTask", NULL, &cell_text, BY(most_read_task), NULL, NULL, "which task", 15 },
    { 0, "MaxDiskWrite", NULL, &cell_text, BY(most_written), NULL, NULL, "the bytes written of the task with the most", 12 },
    { 0, "MaxDiskWriteNode", NULL, &cell_text, BY(most_written_node), NULL, NULL, "on which node", 16 },
    { 0, "MaxDiskWriteTask", NULL, &cell_text, BY(most_written_task), NULL, NULL, "which task", 16 },
    { 0, "MaxPages", NULL, &cell_text, BY(most_pages), NULL, NULL, "the page faults of the task with the most", 8 },
    { 0, "MaxPagesNode", NULL, &cell_text, BY(most_pages_node), NULL, NULL, "on which node", 12 },
    { 0, "MaxPagesTask", NULL, &cell_text, BY(most_pages_task), NULL, NULL, "which task", 14 },
    { 0, "MaxRSS", NULL, &cell_text, BY(most_memory), NULL, NULL, "the resident size of the task with the most", 10 },
    { 0, "MaxRSSNode", NULL, &cell_text, BY(most_memory_node), NULL, NULL, "on which node", 10 },
    { 0, "MaxRSSTask", NULL, &cell_text, BY(most_memory_task), NULL, NULL, "which task", 10 },
    { 0, "MaxVMSize", NULL, &cell_text, BY(most_virtual), NULL, NULL, "the virtual size of the task with the most", 10 },
    { 0, "MaxVMSizeNode", NULL, &cell_text, BY(most_virtual_node), NULL, NULL, "on which node", 14 },
    { 0, "MaxVMSizeTask", NULL, &cell_text, BY(most_virtual_task), NULL, NULL, "which task", 14 },
    { 0, "McsLabel", NULL, &cell_text, FROM(SPEC(mcs_label)), NULL, "mcs.label", "--mcs-label", 12, JOBS },
    { 0, "MinCPU", NULL, &cell_text, BY(least_cpu), NULL, NULL, "the least CPU time of one of them", 10 },
    { 0, "MinCPUNode", NULL, &cell_text, BY(least_cpu_node), NULL, NULL, "on which node", 10 },
    { 0, "MinCPUTask", NULL, &cell_text, BY(least_cpu_task), NULL, NULL, "which task", 10 },
    { 0, "NCPUS", NULL, &cell_number, BY(cpus), NULL, NULL, "the same as AllocCPUS", 10 },
    { 0, "NNodes", NULL, &cell_number, BY(node_count), NULL, NULL, "the nodes that it has or needs", 8 },
    { 0, "NodeList", NULL, &cell_hosts, BY(row_nodes), "None assigned", "nodes", "where it ran", 15 },
    { 0, "NTasks", NULL, &cell_number, FROM(STEP(task_count)), NULL, NULL, "a step's tasks", 8, STEPS },
    { 0, "Partition", NULL, &cell_text, BY(row_partition), NULL, "partition", "its partition", 10, JOBS },
    { 0, "Planned", NULL, &cell_elapsed, BY(planned), NULL, "time.planned", "its wait from Eligible to Start", 10, JOBS },
    { 0, "PlannedCPU", NULL, &cell_elapsed, BY(planned_cpu), NULL, NULL, "Planned times its CPUs", 10, JOBS },
    { 0, "PlannedCPURAW", NULL, &cell_number, BY(planned_cpu), NULL, NULL, "the same in seconds", 13, JOBS },
    { 0, "Priority", NULL, &cell_optional, FROM(JOB(priority)), NULL, "priority", "its priority", 10, JOBS },
    { 0, "QOS", NULL, &cell_text, FROM(SPEC(qos)), NULL, "qos", "its quality of service", 10, JOBS },
    { 0, "QOSRAW", NULL, &cell_number, FROM(JOB(qos_id)), NULL, NULL, "the id of that", 6, JOBS },
    { 0, "QOSREQ", NULL, &cell_text, FROM(SPEC(qos)), NULL, "qosreq", "the quality of service that it asked for", 10, JOBS },
    { 0, "Reason", NULL, &cell_text, BY(obstacle), NULL, "state.reason", "what last kept it waiting, other than its turn", 22, JOBS },
    { 0, "ReqCPUFreq", NULL, &cell_text, NEVER_SET, "Unknown", NULL, LACKED, 10 },
    { 0, "ReqCPUFreqGov", NULL, &cell_text, NEVER_SET, "Unknown", NULL, LACKED, 13 },
    { 0, "ReqCPUFreqMax", NULL, &cell_text, NEVER_SET, "Unknown", NULL, LACKED, 13 },
    { 0, "ReqCPUFreqMin", NULL, &cell_text, NEVER_SET, "Unknown", NULL, LACKED, 13 },
    { 0, "ReqCPUS", NULL, &cell_number, BY(requested_cpus), NULL, "required.CPUs", "the CPUs that it asked for", 8 },
    { 0, "ReqMem", NULL, &cell_text, BY(requested_memory), NULL, NULL, "the memory that it asked for, in all", 10, JOBS },
    { 0, "ReqNodes", NULL, &cell_number, BY(requested_nodes), NULL, NULL, "the nodes that it asked for", 8 },
    { 0, "ReqTRES", NULL, &cell_text, BY(requested_tres), NULL, NULL, "the resources that it asked for", 10, JOBS },
    { 0, "Reservation", NULL, &cell_text, FROM(JOB(reservation)), NULL, "reservation.name", "the reservation that it ran in", 20, JOBS },
    { 0, "ReservationId", NULL, &cell_number, FROM(JOB(reservation_id)), "", "reservation.id", "the id of that", 8, JOBS },
    { 0, "Reserved", NULL, &cell_elapsed, BY(planned), .width = 10, JOBS },
    { 0, "Restarts", NULL, &cell_number, FROM(JOB(restarts)), NULL, "restart_cnt", "its earlier runs", 8, JOBS },
    { 0, "ResvCPU", NULL, &cell_elapsed, BY(planned_cpu), .width = 10, JOBS },
    { 0, "ResvCPURAW", NULL, &cell_number, BY(planned_cpu), .width = 10, JOBS },
    { 0, "SLUID", NULL, &cell_text, BY(sluid), NULL, "sluid", "names its run, and is never used again", -20 },
    { 0, "Start", NULL, &cell_date, BY(start_time), "Unknown", "time.start", "when it started", 19 },
    { 0, "State", NULL, &cell_text, BY(state), NULL, NULL, "its state, and who cancelled it", 10 },
    { 0, "StdErr", NULL, &cell_text, BY(row_error), NULL, "stderr", "the file of its errors", 20, JOBS },
    { 0, "StdIn", NULL, &cell_text, BY(row_input), NULL, "stdin", "the file of its input", 20, JOBS },
    { 0, "StdOut", NULL, &cell_text, BY(row_output), NULL, "stdout", "the file of its output", 20, JOBS },
    { 0, "Submit", NULL, &cell_date, BY(submit_time), "Unknown", "time.submission", "when it was submitted", 19 },
    { 0, "SubmitLine", NULL, &cell_text, BY(submit_line), NULL, "submit_line", "the command that submitted it", 20 },
    { 0, "Suspended", NULL, &cell_elapsed, BY(time_suspended), NULL, "time.suspended", "how long it was suspended", 10 },
    { 0, "SystemComment", NULL, &cell_text, FROM(JOB(system_comment)), NULL, "comment.system", "a remark of the site's programs", 15, JOBS },
    { 0, "SystemCPU", NULL, &cell_number, BY(used_system_cpu), NULL, NULL, "its CPU time in the kernel", 10 },
    { 0, "Timelimit", NULL, &cell_minutes, BY(time_limit), NULL, "time.limit", "how long it may run", 10, JOBS },
    { 0, "TimelimitRaw", NULL, &cell_optional, FROM(JOB(time_limit)), NULL, NULL, "the same in minutes", 10, JOBS },
    { 0, "TotalCPU", NULL, &cell_number, BY(used_total_cpu), NULL, NULL, "UserCPU and SystemCPU together", 10 },
    { 0, "TRESUsageInAve", NULL, &cell_text, BY(mean_in), NULL, NULL, "what a step's tasks used, on average", 14 },
    { 0, "TRESUsageInMax", NULL, &cell_text, BY(most_in), NULL, NULL, "the most that one of them used", 14 },
    { 0, "TRESUsageInMaxNode", NULL, &cell_text, BY(most_in_node), NULL, NULL, "on which node", 18 },
    { 0, "TRESUsageInMaxTask", NULL, &cell_text, BY(most_in_task), NULL, NULL, "which task", 18 },
    { 0, "TRESUsageInMin", NULL, &cell_text, BY(least_in), NULL, NULL, "the least that one of them used", 14 },
    { 0, "TRESUsageInMinNode", NULL, &cell_text, BY(least_in_node), NULL, NULL, "on which node", 18 },
    { 0, "TRESUsageInMinTask", NULL, &cell_text, BY(least_in_task), NULL, NULL, "which task", 18 },
    { 0, "TRESUsageInTot", NULL, &cell_text, BY(total_in), NULL, NULL, "what they used in all", 14 },
    { 0, "TRESUsageOutAve", NULL, &cell_text, BY(mean_out), NULL, NULL, "what a step's tasks wrote, on average", 15 },
    { 0, "TRESUsageOutMax", NULL, &cell_text, BY(most_out), NULL, NULL, "the most that one of them wrote", 15 },
    { 0, "TRESUsageOutMaxNode", NULL, &cell_text, BY(most_out_node), NULL, NULL, "on which node", 19 },
    { 0, "TRESUsageOutMaxTask", NULL, &cell_text, BY(most_out_task), NULL, NULL, "which task", 19 },
    { 0, "TRESUsageOutMin", NULL, &cell_text, BY(least_out), NULL, NULL, "the least that one of them wrote", 15 },
    { 0, "TRESUsageOutMinNode", NULL, &cell_text, BY(least_out_node), NULL, NULL, "on which node", 19 },
    { 0, "TRESUsageOutMinTask", NULL, &cell_text, BY(least_out_task), NULL, NULL, "which task", 19 },
    { 0, "TRESUsageOutTot", NULL, &cell_text, BY(total_out), NULL, NULL, "what they wrote in all", 15 },
    { 0, "UID", NULL, &cell_number, BY(uid), NULL, NULL, "its owner's uid", 6, JOBS },
    { 0, "User", NULL, &cell_text, FROM(JOB(user)), NULL, "user", "its owner", 9, JOBS },
    { 0, "UserCPU", NULL, &cell_number, BY(used_user_cpu), NULL, NULL, "its CPU time in user mode", 10 },
    { 0, "WCKey", NULL, &cell_text, FROM(SPEC(wckey)), NULL, "wckey.wckey", "--wckey", 10, JOBS },
    { 0, "WCKeyID", NULL, &cell_number, FROM(JOB(wckey_id)), NULL, NULL, "the id of that", 10, JOBS },
    { 0, "WorkDir", NULL, &cell_text, FROM(SPEC(work_dir)), NULL, "working_directory", "where it ran", 20, JOBS },

    { .json = "job_id",                   .type = &cell_number,   FROM(JOB(id)) },
    { .json = "state.current",            .type = &cell_words,    BY(bare_state) },
    { .json = "array.job_id",             .type = &cell_number,   FROM(JOB(array_job_id)) },
    { .json = "array.task_id",            .type = &cell_optional, BY(row_task_id) },
    { .json = "array.task",               .type = &cell_text,     BY(row_pending_tasks) },
    { .json = "het.job_id",               .type = &cell_number,   FROM(JOB(het_job_id)) },
    { .json = "het.job_offset",           .type = &cell_optional, BY(row_het_offset) },
    { .json = "required.memory_per_cpu",  .type = &cell_optional, FROM(JOB(memory_per_cpu)) },
    { .json = "required.memory_per_node", .type = &cell_optional, FROM(JOB(memory_per_node)) },
};

static const struct column step_keys[] = {
    { .json = "step.id",           .type = &cell_text,      BY(raw_id) },
    { .json = "step.name",         .type = &cell_text,      BY(name) },
    { .json = "state",             .type = &cell_words,     BY(bare_state) },
    { .json = "exit_code",         .type = &cell_exit_code, BY(exit_code) },
    { .json = "nodes.count",       .type = &cell_number,    BY(node_count) },
    { .json = "nodes.range",       .type = &cell_text,      BY(row_nodes) },
    { .json = "tasks.count",       .type = &cell_number,    FROM(STEP(task_count)) },
    { .json = "task.distribution", .type = &cell_text,      BY(layout) },
    { .json = "time.start",        .type = &cell_time,      BY(start_time) },
    { .json = "time.end",          .type = &cell_time,      BY(end_time) },
    { .json = "time.elapsed",      .type = &cell_elapsed,   BY(row_elapsed) },
    { .json = "submit_line",       .type = &cell_text,      BY(submit_line) },
};
// clang-format on

const struct column_table history_columns = { columns, COUNT_OF(columns), "job or step" };

/* The ids are Slurm's. Memory is in mebibytes when it is held, and in bytes when it is used. */
static json_t *tres_json(struct tres tres)
{
    enum { FIRST_GRES_ID = 1001 };
    const struct {
        const char *type;
        int id;
        uint64_t count;
    } amounts[] = { { "cpu", 1, tres.cpus },
                    { "mem", 2, tres.memory },
                    { "node", 4, tres.nodes },
                    { "billing", 5, tres.billing } };
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        if (amounts[i].count)
            json_array_append_new(list, json_pack("{ss ss si sI}", "type", amounts[i].type, "name",
                                                  "", "id", amounts[i].id, "count",
                                                  (json_int_t)amounts[i].count));
    SCOPED_ARENA(arena);
    size_t count;
    const char **items = text_split(&arena, tres.gres, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *kind = text_after(items[i], "gres/"), *amount = strchr(items[i], '=');
        if (kind && amount)
            json_array_append_new(list,
                                  json_pack("{ss ss% si sI}", "type", "gres", "name", kind,
                                            (size_t)(amount - kind), "id", FIRST_GRES_ID + (int)i,
                                            "count", (json_int_t)strtoll(amount + 1, NULL, 10)));
    }
    return list;
}

static json_t *cpu_time_json(uint64_t microseconds)
{
    return json_pack("{sI sI}", "seconds", (json_int_t)(microseconds / MICROSECONDS_PER_SECOND),
                     "microseconds", (json_int_t)(microseconds % MICROSECONDS_PER_SECOND));
}

static json_t *row_json(const struct column_table *table, const struct job_row *row,
                        json_t *requested)
{
    struct usage usage = row->usage ? *row->usage : (struct usage){ 0 };
    json_t *object = columns_json(table, row);
    json_object_update_new(json_object_get(object, "time"),
                           json_pack("{so so so}", "user", cpu_time_json(usage.user_us), "system",
                                     cpu_time_json(usage.system_us), "total",
                                     cpu_time_json(usage.user_us + usage.system_us)));
    json_object_set_new(
        object, "tres",
        json_pack("{so so}", "allocated", tres_json(tres_allocated(row)), "requested", requested));
    return object;
}

json_t *history_job_json(const struct job_row *row)
{
    json_t *object = row_json(&history_columns, row, tres_json(tres_asked(row)));
    json_object_set_new(object, "steps", json_array());
    return object;
}

json_t *history_step_json(const struct job_row *row)
{
    static const struct column_table table = { step_keys, COUNT_OF(step_keys), "step" };
    json_t *object = row_json(&table, row, json_null());
    usage_add_json(row, json_object_get(object, "tres"));
    return object;
}
