/* The columns of squeue --steps. */
#include "cli/status/gres_columns.h"
#include "cli/status/job_row.h"
#include "schemas/values/step_ports.h"
#include "schemas/wire/wire.h"

DEFINE_FORMULA(state, struct job_row, NULL)
{
    return text_cell(wire_enum_label(&job_state_enum, row->step->state));
}

DEFINE_FORMULA(time_limit, struct job_row, NULL)
{
    return limit_cell(row->step->time_limit ? row->step->time_limit : INFINITE32);
}

DEFINE_FORMULA(ports, struct job_row, NULL)
{
    step_ports_format(row->step, scratch);
    return text_cell(row->step->port_count ? buffer_text(scratch) : NULL);
}

// clang-format off
static const struct column columns[] = {
    { 0, "ArrayJobID", "ARRAY_JOB_ID", &cell_number, FROM(JOB(array_job_id)), NULL, "array.job_id", "the id of its job's array" },
    { 0, "ArrayTaskID", "ARRAY_TASK_ID", &cell_number, BY(row_task_id), "N/A", "array.task_id", "its job's index in that array" },
    { 0, "Cluster", "CLUSTER", &cell_text, BY(row_cluster), NULL, "cluster", "its cluster" },
    { 0, "JobID", "JOB_ID", &cell_number, FROM(JOB(id)), NULL, "job_id", "its job" },
    { 0, "Name", "NAME", &cell_text, FROM(STEP(name)), NIL },
    { 0, "NodeList", "NODELIST", &cell_hosts, BY(row_nodes) },
    { 'N', "Nodes", "NODELIST", &cell_hosts, BY(row_nodes), NULL, "nodes", "where it runs" },
    { 0, "NumCPUs", "NUM_CPUS", &cell_number, FROM(STEP(cpu_count)), NULL, "number_cpus", "its CPUs" },
    { 'A', "NumTasks", "TASKS", &cell_number, FROM(STEP(task_count)), NULL, "number_tasks", "its tasks" },
    { 'P', "Partition", "PARTITION", &cell_text, BY(row_partition), NULL, "partition", "its job's partition" },
    { 'S', "StartTime", "START_TIME", &cell_time, FROM(STEP(start_time)), "N/A", "start_time", "when it started" },
    { 'i', "StepID", "STEPID", &cell_number, BY(row_id), NULL, NULL, "its id, as 17.0 or 17.batch" },
    { 'j', "StepName", "NAME", &cell_text, FROM(STEP(name)), NIL, "name", "its name" },
    { 0, "StepState", "STATE", &cell_words, BY(state), NULL, "state", "its state" },
    { 'l', "TimeLimit", "TIME_LIMIT", &cell_minutes, BY(time_limit), NULL, "time_limit", "how long it may run" },
    { 'M', "TimeUsed", "TIME", &cell_seconds, BY(row_elapsed), NULL, "run_time", "how long it has run" },
    { 'U', "UserID", "UID", &cell_number, FROM(JOB(uid)), NULL, "user_id", "its owner's uid" },
    { 'u', "UserName", "USER", &cell_text, FROM(JOB(user)), NIL, "user_name", "its owner" },

    { 0, "Container", "CONTAINER", &cell_text, NEVER_SET, NIL, "container", LACKED },
    { 0, "CPUFreq", "CPU_FREQ", &cell_text, NEVER_SET, "Unknown-Unknown:Unknown", NULL, LACKED },
    { 0, "cpus-per-tres", "CPUS_PER_TRES", &cell_text, BY(row_cpus_per_gres), NIL, NULL, "its --cpus-per-gpu" },
    { 0, "gres", "TRES_PER_NODE", &cell_text, BY(row_gres_per_node), NIL },
    { 0, "mem-per-tres", "MEM_PER_TRES", &cell_text, BY(row_memory_per_gres), NIL, NULL, "its --mem-per-gpu" },
    { 0, "Network", "NETWORK", &cell_text, NEVER_SET, NIL, "network", LACKED },
    { 0, "ResvPort", "RESERVED_PORTS", &cell_text, BY(ports), NIL },
    { 0, "ResvPorts", "RESERVED_PORTS", &cell_text, BY(ports), NIL, NULL, "the ports that are reserved for it" },
    { 0, "tres-bind", "TRES_BIND", &cell_text, BY(row_gres_bind), NIL, NULL, "its --gpu-bind" },
    { 0, "tres-freq", "TRES_FREQ", &cell_text, NEVER_SET, NIL, NULL, LACKED },
    { 0, "tres-per-job", "TRES_PER_STEP", &cell_text, BY(row_gres_per_job), NIL },
    { 'b', "tres-per-node", "TRES_PER_NODE", &cell_text, BY(row_gres_per_node), NIL, NULL, "the generic resources that it asked for on each node" },
    { 0, "tres-per-socket", "TRES_PER_SOCKET", &cell_text, BY(row_gres_per_socket), NIL, NULL, "those for each socket" },
    { 0, "tres-per-step", "TRES_PER_STEP", &cell_text, BY(row_gres_per_job), NIL, NULL, "the GPUs that it asked for in all" },
    { 0, "tres-per-task", "TRES_PER_TASK", &cell_text, BY(row_gres_per_task), NIL, NULL, "those for each task" },

    { .type = &cell_text, BY(row_id), .json = "id" },
    { .type = &cell_text, FROM(STEP(submit_line)), .json = "submit_line" },
};
// clang-format on

const struct column_table step_columns = { columns, COUNT_OF(columns), "job step" };
