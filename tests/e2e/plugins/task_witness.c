/* A task plugin that writes down each call, and fails in the one that --fail-in names. */
#include <sluice/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int note(struct sluice_host *host, struct sluice_step *step, const char *hook, int number)
{
    FILE *file = fopen(host->parameter(host, "file"), "ae");
    if (!file)
        return host->failure(host, "cannot open its file");
    fprintf(file, "%s %d as %u\n", hook, number, getuid());
    fclose(file);
    const char *failing = step ? step->option(step, "fail-in") : NULL;
    return failing && strcmp(failing, hook) == 0 ? host->failure(host, "%s says no", hook) : 0;
}

static int step_begin(struct sluice_host *host, struct sluice_step *step)
{
    step->set_variable(step, "WORD", step->option(step, "word"));
    return note(host, step, "step_begin", (int)step->tasks_here);
}

static int task_prepare(struct sluice_host *host, struct sluice_step *step,
                        const struct sluice_task *task)
{
    return note(host, step, "task_prepare", (int)task->rank);
}

static int task_begin(struct sluice_host *host, struct sluice_step *step,
                      const struct sluice_task *task)
{
    step->set_variable(step, "SEEN_RANK", step->variable(step, "SLURM_PROCID"));
    return note(host, step, "task_begin", (int)task->rank);
}

static int task_end(struct sluice_host *host, struct sluice_step *step,
                    const struct sluice_task *task)
{
    return note(host, step, "task_end", WEXITSTATUS(task->status));
}

static int step_end(struct sluice_host *host, struct sluice_step *step)
{
    return note(host, step, "step_end", (int)step->step_id);
}

static int job_end(struct sluice_host *host, uint32_t job_id, uint32_t uid)
{
    return note(host, NULL, "job_end", (int)uid);
}

static const struct sluice_option options[] = {
    { .name = "word", .argument = "TEXT", .optional = true, .help = "sets WORD" },
    { .name = "fail-in", .argument = "HOOK", .help = "fails there" },
    { 0 },
};

const struct sluice_task_plugin sluice_task_plugin = {
    { SLUICE_TASK_VERSION },
    options,
    step_begin,
    task_prepare,
    task_begin,
    task_end,
    step_end,
    job_end,
};
