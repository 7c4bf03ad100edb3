#include "controller/core/site/variables.h"

#include "controller/core/gres/inventory.h"
#include "controller/core/jobs/allocation.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/values/environment.h"
#include "schemas/values/job_name.h"

#include <inttypes.h>
#include <sys/wait.h>

static void set_text(struct environment *environment, const char *name, const char *text)
{
    if (text)
        environment_set(environment, name, "%s", text);
}

static void describe_request(struct environment *environment, const struct job *job)
{
    const struct job_spec *spec = job->spec;
    environment_set(environment, "SLURM_JOB_ID", "%u", job->id);
    environment_set(environment, "SLURM_JOBID", "%u", job->id);
    environment_set(environment, "SLURM_JOB_UID", "%u", job->uid);
    environment_set(environment, "SLURM_UID", "%u", job->uid);
    environment_set(environment, "SLURM_JOB_GID", "%u", job->gid);
    environment_set(environment, "SLURM_JOB_RESTART_COUNT", "%u", job->restarts);
    set_text(environment, "SLURM_JOB_USER", job->user);
    set_text(environment, "SLURM_JOB_GROUP", job->group);
    set_text(environment, "SLURM_JOB_NAME", spec->name);
    set_text(environment, "SLURM_JOB_ACCOUNT", spec->account);
    set_text(environment, "SLURM_JOB_QOS", spec->qos);
    set_text(environment, "SLURM_JOB_PARTITION", job->partition);
    set_text(environment, "SLURM_JOB_COMMENT", spec->comment);
    set_text(environment, "SLURM_JOB_EXTRA", spec->extra);
    set_text(environment, "SLURM_JOB_CONSTRAINTS", spec->features);
    set_text(environment, "SLURM_JOB_LICENSES", spec->licenses);
    set_text(environment, "SLURM_JOB_WORK_DIR", spec->work_dir);
    set_text(environment, "SLURM_WCKEY", spec->wckey);
    if (job->het_job_id) {
        environment_set(environment, "SLURM_HET_JOB_ID", "%u", job->het_job_id);
        environment_set(environment, "SLURM_HET_JOB_OFFSET", "%u", job->het_offset);
    }
    if (!job->array_job_id)
        return;
    environment_set(environment, "SLURM_ARRAY_JOB_ID", "%u", job->array_job_id);
    environment_set(environment, "SLURM_ARRAY_TASK_ID", "%u", job->array_task_id);
    environment_set(environment, "SLURM_ARRAY_TASK_COUNT", "%u", job->array_count);
    environment_set(environment, "SLURM_ARRAY_TASK_MIN", "%u", job->array_min);
    environment_set(environment, "SLURM_ARRAY_TASK_MAX", "%u", job->array_max);
    environment_set(environment, "SLURM_ARRAY_TASK_STEP", "%u", job->array_step);
}

static void describe_course(struct environment *environment, const struct job *job)
{
    enum { ROOM_FOR_NAME = 64 };
    const char *nodes = job->placement ? job->placement->nodes : NULL;
    if (nodes && strlen(nodes) < MAX_WORD - ROOM_FOR_NAME) {
        set_text(environment, "SLURM_JOB_NODELIST", nodes);
        set_text(environment, "SLURM_NODELIST", nodes);
    }
    environment_set(environment, "SLURM_JOB_NUM_NODES", "%u", job->node_count);
    environment_set(environment, "SLURM_JOB_START_TIME", "%" PRId64, job->start_time);
    if (job->end_time)
        environment_set(environment, "SLURM_JOB_END_TIME", "%" PRId64, job->end_time);
    if (!job_state_has_ended(job->state))
        return;
    int status = (int)job->wait_status;
    environment_set(environment, "SLURM_JOB_DERIVED_EC", "%u", job->derived_status);
    environment_set(environment, "SLURM_JOB_EXIT_CODE", "%u", job->wait_status);
    environment_set(environment, "SLURM_JOB_EXIT_CODE2", "%d:%d",
                    WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                    WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static void describe_gpus(struct core *core, struct environment *environment, const struct job *job,
                          const struct share *share)
{
    if (!share || !share->node->inventory || !job->placement->devices_count)
        return;
    const struct node_declaration *declared = share->node->declared;
    const char **names = placement_names(core, job->placement);
    uint32_t index = 0;
    while (index < job->placement->cpus_count && !text_equal(names[index], declared->name))
        index++;
    SCOPED_BUFFER(list);
    uint32_t variables = 0;
    for (size_t i = 0; i < share->node->inventory->count; i++) {
        const struct device *device = &share->node->inventory->devices[i];
        if (!text_equal(device->name, GRES_GPU) || !device_is_given(device, job->placement, index))
            continue;
        buffer_printf(&list, "%s%u", list.size ? "," : "", device->index);
        variables |= device->variables ? device->variables : GPU_VARIABLE_NVIDIA | GPU_VARIABLE_AMD;
    }
    if (list.size)
        set_text(environment, "SLURM_JOB_GPUS", buffer_text(&list));
    if (variables & GPU_VARIABLE_NVIDIA)
        set_text(environment, "CUDA_VISIBLE_DEVICES", buffer_text(&list));
    if (variables & GPU_VARIABLE_AMD)
        set_text(environment, "ROCR_VISIBLE_DEVICES", buffer_text(&list));
}

const struct site_run *site_describe_run(struct core *core, const struct job *job,
                                         const struct share *share)
{
    SCOPED_ENVIRONMENT(environment);
    set_text(&environment, "SLURM_CLUSTER_NAME", core->settings->cluster_name);
    describe_request(&environment, job);
    describe_course(&environment, job);
    describe_gpus(core, &environment, job, share);

    const char **variables = SCRATCH_NEW(core, const char *, environment.count);
    for (size_t i = 0; i < environment.count; i++)
        variables[i] = arena_strdup(&core->scratch, environment.entries[i]);
    struct site_run *run = SCRATCH_NEW(core, struct site_run, 1);
    *run = (struct site_run){ .job_id = job->id,
                              .variables = variables,
                              .variables_count = environment.count };
    return run;
}
