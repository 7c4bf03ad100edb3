#include "nodes/step/variables.h"

#include "nodes/step/binding.h"
#include "nodes/step/gpu_variables.h"
#include "schemas/base/buffer.h"

/* Never inherited from the step that the submitter ran in. */
static const char *const step_variables[] = {
    "SLURM_STEP_ID",
    "SLURM_STEPID",
    "SLURM_STEP_NODELIST",
    "SLURM_STEP_NUM_NODES",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_STEP_TASKS_PER_NODE",
    "SLURM_STEP_GPUS",
    "SLURM_PTY_WIN_ROW",
    "SLURM_PTY_WIN_COL",
    "SLURM_STEP_RESV_PORTS",
    "SLURM_LAUNCH_NODE_IPADDR",
    "SLURM_SRUN_COMM_HOST",
};

/* What a job asked for. A script may have changed them before it ran srun, and srun may have too.
 */
static const char *const wishes[] = {
    "SLURM_JOB_NAME",    "SLURM_NTASKS_PER_NODE",  "SLURM_CPUS_PER_TASK",
    "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE",     "SLURM_DISTRIBUTION",
    "SLURM_OPEN_MODE",   "SLURM_THREADS_PER_CORE", "SLURM_NTASKS_PER_CORE",
};

static void set_text(struct environment *environment, const char *name, const char *value)
{
    if (value)
        environment_set(environment, name, "%s", value);
}

static void set_number(struct environment *environment, const char *name, uint32_t value)
{
    environment_set(environment, name, "%u", value);
}

/* Puts back what the submitter had, or lacked. */
static void restore(struct environment *environment, const struct plan *plan, const char *name)
{
    size_t length = strlen(name);
    environment_unset(environment, name);
    for (size_t i = 0; i < plan->command.environment_count; i++) {
        const char *entry = plan->command.environment[i];
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            set_text(environment, name, entry + length + 1);
    }
}

static void describe_step(struct environment *environment, const struct plan *plan)
{
    const struct step *step = plan->whole;
    const struct placement *placement = step->placement;
    set_number(environment, "SLURM_STEP_ID", step->id);
    set_number(environment, "SLURM_STEPID", step->id);
    set_text(environment, "SLURM_STEP_NODELIST", placement->nodes);
    set_number(environment, "SLURM_STEP_NUM_NODES", step->node_count);
    set_number(environment, "SLURM_STEP_NUM_TASKS", step->task_count);
    environment_set_counts(environment, "SLURM_STEP_TASKS_PER_NODE", placement->tasks,
                           placement->tasks_count);
    set_text(environment, "SLURM_LAUNCH_NODE_IPADDR", plan->launch.launcher);
    set_text(environment, "SLURM_SRUN_COMM_HOST", plan->launch.launcher);
    if (plan->command.has_umask)
        environment_set(environment, "SLURM_UMASK", "%04o", plan->command.umask);
    if (plan->command.preserve_environment) {
        restore(environment, plan, "SLURM_NNODES");
        restore(environment, plan, "SLURM_NTASKS");
        restore(environment, plan, "SLURM_NPROCS");
    } else {
        set_number(environment, "SLURM_NNODES", step->node_count);
        set_number(environment, "SLURM_NTASKS", step->task_count);
        set_number(environment, "SLURM_NPROCS", step->task_count);
        environment_set_counts(environment, "SLURM_TASKS_PER_NODE", placement->tasks,
                               placement->tasks_count);
    }
    if (plan->step->cpus_per_task)
        set_number(environment, "SLURM_CPUS_PER_TASK", plan->step->cpus_per_task);
    if (step != plan->step && plan->component_count) {
        set_text(environment, "SLURM_JOB_NODELIST", placement->nodes);
        set_text(environment, "SLURM_NODELIST", placement->nodes);
        set_number(environment, "SLURM_JOB_NUM_NODES", step->node_count);
    }
    if (step->port_count)
        environment_set(environment, "SLURM_STEP_RESV_PORTS", step->port_count > 1 ? "%u-%u" : "%u",
                        step->first_port, step->first_port + step->port_count - 1);
    if (plan->command.terminal) {
        set_number(environment, "SLURM_PTY_WIN_ROW", plan->command.rows);
        set_number(environment, "SLURM_PTY_WIN_COL", plan->command.columns);
    }
}

static void describe_switches(struct environment *environment,
                              const struct supervisor_launch *launch)
{
    const char *switches = launch->settings->switches;
    SCOPED_BUFFER(pattern);
    for (const char *at = switches; at; at = strchr(at + 1, '.'))
        buffer_add_text(&pattern, "switch.");
    environment_set(environment, "SLURM_TOPOLOGY_ADDR", "%s%s%s", switches ? switches : "",
                    switches ? "." : "", launch->node_name);
    environment_set(environment, "SLURM_TOPOLOGY_ADDR_PATTERN", "%snode", buffer_text(&pattern));
}

static void describe_node(struct environment *environment, const struct plan *plan)
{
    const struct supervisor_launch *launch = &plan->launch;
    const struct placement *placement = plan->step->placement;
    SCOPED_BUFFER(ranks);
    for (uint32_t task = 0; task < plan->task_count; task++)
        buffer_printf(&ranks, "%s%u", task ? "," : "", plan->ranks[task]);
    set_text(environment, "SLURM_GTIDS", buffer_text(&ranks));
    set_number(environment, "SLURM_NODEID", plan->step->first_node + launch->node);
    if (launch->node < placement->cpus_count)
        set_number(environment, "SLURM_CPUS_ON_NODE", placement->cpus[launch->node]);
    set_text(environment, "SLURMD_NODENAME", launch->node_name);
    describe_switches(environment, launch);
    set_text(environment, "SLURM_CONF", launch->conf);
    set_text(environment, "SLUICE_DOOR", launch->door);
}

void variables_add_step(struct environment *environment, const struct plan *plan)
{
    environment_import(environment, plan->command.environment, plan->command.environment_count);
    for (size_t i = 0; i < COUNT_OF(step_variables); i++)
        environment_unset(environment, step_variables[i]);
    const char *outer_id = environment_get(environment, "SLURM_JOB_ID");
    bool launched_within =
        plan->kind == PLAN_STEP && outer_id && strtoul(outer_id, NULL, 10) == plan->job->id;
    environment_describe_job(environment, plan->job, plan->launch.settings->cluster);
    for (size_t i = 0; launched_within && i < COUNT_OF(wishes); i++)
        restore(environment, plan, wishes[i]);
    environment_describe_components(environment, plan->components, plan->component_count,
                                    plan->launch.settings->cluster);
    environment_set_default(environment, "SLURM_PRIO_PROCESS", "0");
    describe_node(environment, plan);
    binding_describe(plan, environment);
    if (plan->kind == PLAN_BATCH) {
        set_text(environment, "ENVIRONMENT", "BATCH");
        set_text(environment, "HOSTNAME", plan->launch.node_name);
        environment_set_default(environment, "TMPDIR", "/tmp");
    } else if (plan->step->id != STEP_INTERACTIVE) {
        describe_step(environment, plan);
    }
}

void variables_add_task(struct environment *environment, const struct plan *plan, uint32_t task,
                        pid_t pid)
{
    set_number(environment, "SLURM_PROCID", plan->ranks[task]);
    set_number(environment, "SLURM_LOCALID", task);
    set_number(environment, "SLURM_TASK_PID", (uint32_t)pid);
    gpu_variables_add(environment, plan, task);
}
