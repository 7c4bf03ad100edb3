/* The variables that describe a job to the programs in it. */
#include "schemas/values/environment.h"

#include "schemas/base/text.h"
#include "schemas/values/ranges.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

#define EXTERNAL_LAUNCHER "--external-launcher"

/* Programs subtract the time from SLURM_JOB_END_TIME, so a job without a limit needs one too. */
enum { UNLIMITED_JOB_SECONDS = 365 * 24 * 60 * 60 };

static const struct gres_request no_gres;

/* A longer one would keep the job's programs from starting. */
static bool is_short(const char *value)
{
    return value && strlen(value) <= MAX_TEXT;
}

/* As -m takes it, with * for a level that was not given. */
static void add_distribution(const struct job_spec *spec, struct buffer *out)
{
    const char *levels[] = {
        spec->distribution ? wire_enum_label(&distribution_enum, spec->distribution) : "*",
        spec->socket_order ? wire_enum_label(&cpu_order_enum, spec->socket_order) : "*",
        spec->core_order ? wire_enum_label(&cpu_order_enum, spec->core_order) : "*",
    };
    size_t count = spec->core_order ? 3 : spec->socket_order ? 2 : spec->distribution || spec->pack;
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i ? ":" : "", levels[i]);
    if (spec->pack)
        buffer_add_text(out, spec->pack == CHOICE_YES ? ",Pack" : ",NoPack");
}

static void describe_texts(struct environment *environment, const struct job *job,
                           const struct job_spec *spec, const char *cluster)
{
    const char *nodes = job->placement ? job->placement->nodes : NULL;
    const struct gres_request *gres = spec->gres ? spec->gres : &no_gres;
    const char *open_mode = spec->open_mode == OPEN_MODE_APPEND ? "a" : "t";
    SCOPED_BUFFER(distribution);
    add_distribution(spec, &distribution);
    const struct {
        const char *name, *value;
    } variables[] = {
        { "SLURM_CLUSTER_NAME", cluster },
        { "SLURM_JOB_NAME", spec->name },
        { "SLURM_JOB_USER", job->user },
        { "SLURM_JOB_ACCOUNT", spec->account },
        { "SLURM_JOB_QOS", spec->qos },
        { "SLURM_JOB_PARTITION", job->partition },
        { "SLURM_JOB_DEPENDENCY", is_short(spec->dependency) ? spec->dependency : NULL },
        { "SLURM_JOB_LICENSES", spec->licenses },
        { "SLURM_JOB_RESERVATION", job->reservation },
        { "SLURM_CHECKPOINT_DIR", job->checkpoint_dir },
        { "SLURM_JOB_NODELIST", nodes },
        { "SLURM_NODELIST", nodes },
        { "SLURM_SUBMIT_DIR", spec->submit_dir },
        { "SLURM_SUBMIT_HOST", spec->submit_host },
        { "SLURM_DISTRIBUTION", buffer_text(&distribution) },
        { "SLURM_GPUS", gres->gpus },
        { "SLURM_GPUS_PER_NODE", gres->gpus_per_node },
        { "SLURM_GPUS_PER_SOCKET", gres->gpus_per_socket },
        { "SLURM_GPUS_PER_TASK", gres->gpus_per_task },
        { "SLURM_GPU_BIND", gres->gpu_bind },
        { "SLURM_OPEN_MODE", spec->open_mode ? open_mode : NULL },
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (text_is_empty(variables[i].value))
            environment_unset(environment, variables[i].name);
        else
            environment_set(environment, variables[i].name, "%s", variables[i].value);
}

static void describe_numbers(struct environment *environment, const struct job *job,
                             const struct job_spec *spec)
{
    const struct gres_request *gres = spec->gres ? spec->gres : &no_gres;
    bool gpus_give_tasks = gres->tasks_per_gpu || (gres->gpus_per_task && gres->gpus);
    bool tasks_asked = spec->tasks || spec->tasks_per_node || gpus_give_tasks,
         in_array = job->array_job_id;
    int64_t end = job->end_time ? job->end_time : job->start_time + UNLIMITED_JOB_SECONDS;
    const struct {
        const char *name;
        uint64_t value;
        bool applies;
    } variables[] = {
        { "SLURM_JOB_ID", job->id, true },
        { "SLURM_JOBID", job->id, true },
        { "SLURM_JOB_UID", job->uid, true },
        { "SLURM_JOB_GID", job->gid, true },
        { "SLURM_JOB_NUM_NODES", job->node_count, true },
        { "SLURM_NNODES", job->node_count, true },
        { "SLURM_JOB_START_TIME", (uint64_t)job->start_time, job->start_time },
        { "SLURM_JOB_END_TIME", (uint64_t)end, job->start_time },
        { "SLURM_NTASKS", job->task_count, tasks_asked },
        { "SLURM_NPROCS", job->task_count, tasks_asked },
        { "SLURM_NTASKS_PER_NODE", spec->tasks_per_node, spec->tasks_per_node },
        { "SLURM_NTASKS_PER_CORE", spec->tasks_per_core,
          spec->tasks_per_core && spec->tasks_per_core != INFINITE32 },
        { "SLURM_NTASKS_PER_SOCKET", spec->tasks_per_socket, spec->tasks_per_socket },
        { "SLURM_THREADS_PER_CORE", spec->threads_per_core, spec->threads_per_core },
        { "SLURM_CPUS_PER_TASK", spec->cpus_per_task, spec->cpus_per_task },
        { "SLURM_MEM_PER_CPU", job->memory_per_cpu, job->memory_per_cpu },
        { "SLURM_MEM_PER_NODE", job->memory_per_node == INFINITE64 ? 0 : job->memory_per_node,
          job->memory_per_node },
        { "SLURM_CPUS_PER_GPU", gres->cpus_per_gpu, gres->cpus_per_gpu },
        { "SLURM_MEM_PER_GPU", gres->memory_per_gpu, gres->memory_per_gpu },
        { "SLURM_NTASKS_PER_GPU", gres->tasks_per_gpu, gres->tasks_per_gpu },
        { "SLURM_OVERCOMMIT", 1, spec->overcommit },
        { "SLURM_DIST_PLANESIZE", spec->plane_size, spec->plane_size },
        { "SLURM_RESTART_COUNT", job->restarts, job->restarts },
        { "SLURM_ARRAY_JOB_ID", job->array_job_id, in_array },
        { "SLURM_ARRAY_TASK_ID", job->array_task_id, in_array },
        { "SLURM_ARRAY_TASK_COUNT", job->array_count, in_array },
        { "SLURM_ARRAY_TASK_MIN", job->array_min, in_array },
        { "SLURM_ARRAY_TASK_MAX", job->array_max, in_array },
        { "SLURM_ARRAY_TASK_STEP", job->array_step ? job->array_step : 1, in_array },
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i].applies)
            environment_set(environment, variables[i].name, "%" PRIu64, variables[i].value);
        else
            environment_unset(environment, variables[i].name);
}

/* SLURM_TRES_PER_TASK has gres/gpu=2 for gpu:2. */
static void describe_tres_per_task(struct environment *environment, const struct job_spec *spec)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(text);
    const char *list = spec->gres ? spec->gres->per_task : NULL;
    for (const char **item = text_split(&arena, list, ',', &(size_t){ 0 }); *item; item++) {
        buffer_printf(&text, "%sgres/", text.size ? "," : "");
        const char *colon = strrchr(*item, ':');
        if (colon)
            buffer_printf(&text, "%.*s=", (int)(colon - *item), *item);
        buffer_add_text(&text, colon ? colon + 1 : *item);
    }
    if (text.size)
        environment_set(environment, "SLURM_TRES_PER_TASK", "%s", buffer_text(&text));
    else
        environment_unset(environment, "SLURM_TRES_PER_TASK");
}

static void describe_counts(struct environment *environment, const char *name,
                            const uint32_t *counts, size_t count)
{
    if (count)
        environment_set_counts(environment, name, counts, count);
    else
        environment_unset(environment, name);
}

/* Without the threads that --threads-per-core leaves idle, though the job is charged for them. */
static void describe_cpus(struct environment *environment, const struct job_spec *spec,
                          const struct placement *placed)
{
    FREED uint32_t *usable = xcalloc(placed->cpus_count + 1, sizeof *usable);
    for (size_t i = 0; i < placed->cpus_count; i++) {
        SCOPED_RANGES(cores);
        struct error ignored;
        usable[i] = placed->cpus[i];
        if (!spec->threads_per_core || i >= placed->cores_count ||
            ranges_parse(placed->cores[i], MAX_NODE_CPUS, &cores, &ignored) < 0)
            continue;
        size_t threads = ranges_size(&cores) * spec->threads_per_core;
        if (threads && threads < usable[i])
            usable[i] = (uint32_t)threads;
    }
    describe_counts(environment, "SLURM_JOB_CPUS_PER_NODE", usable, placed->cpus_count);
}

/* mpirun starts its daemons with srun, and they need all that the job has on their nodes. What the
 * user has chosen is kept. */
static void instruct_launchers(struct environment *environment, const struct job *job)
{
    static const struct {
        const char *arguments, *bootstrap;
    } launchers[] = {
        { "OMPI_MCA_plm_slurm_args", NULL },
        { "PRTE_MCA_plm_slurm_args", NULL },
        { "HYDRA_LAUNCHER_EXTRA_ARGS", "HYDRA_BOOTSTRAP" },
        { "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP" },
    };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *name = launchers[i].arguments, *bootstrap = launchers[i].bootstrap;
        if (bootstrap && job->no_hydra_bootstrap)
            continue;
        const char *arguments = environment_get(environment, name);
        const char *chosen = bootstrap ? environment_get(environment, bootstrap) : NULL;
        if (!text_is_empty(chosen) && !text_equal(chosen, "slurm")) {
            if (text_equal(arguments, EXTERNAL_LAUNCHER)) /* ours, and ssh would refuse it */
                environment_unset(environment, name);
            continue;
        }
        if (bootstrap)
            environment_set(environment, bootstrap, "slurm");
        if (!arguments || !*arguments)
            environment_set(environment, name, EXTERNAL_LAUNCHER);
        else if (!strstr(arguments, EXTERNAL_LAUNCHER))
            environment_set(environment, name, "%s " EXTERNAL_LAUNCHER, arguments);
    }
}

void environment_describe_job(struct environment *environment, const struct job *job,
                              const char *cluster)
{
    const struct job_spec *spec = job->spec ? job->spec : &(const struct job_spec){ 0 };
    const struct placement *placed =
        job->placement ? job->placement : &(const struct placement){ 0 };
    describe_texts(environment, job, spec, cluster);
    describe_numbers(environment, job, spec);
    describe_tres_per_task(environment, spec);
    describe_cpus(environment, spec, placed);
    describe_counts(environment, "SLURM_TASKS_PER_NODE", placed->tasks, placed->tasks_count);
    instruct_launchers(environment, job);
}
