#include "nodes/step/plugins.h"

#include "broker/plugins/task_options.h"
#include "broker/runtime/log.h"
#include "schemas/values/hostlist.h"

#include <signal.h>
#include <unistd.h>

_Static_assert(SLUICE_BATCH_STEP == STEP_BATCH, "plugins know the batch step by its id");

/* A supervisor has one step, and its tasks' processes inherit this. */
static struct {
    const struct plan *plan;
    struct environment *environment;
    struct sluice_step step;
    struct plugin *fabric; /* once its step_begin has succeeded */
    struct plugin_list tasks;
    size_t begun; /* of those */
    struct arena arena;
} hooks;

static const char *get_option(struct sluice_step *step, const char *name)
{
    const struct step_command *command = &hooks.plan->command;
    const struct job_spec *spec = hooks.plan->job->spec;
    const char *own =
        plugin_option_in(command->plugin_options, command->plugin_options_count, name);
    return own ? own : plugin_option_in(spec->plugin_options, spec->plugin_options_count, name);
}

static const char *get_variable(struct sluice_step *step, const char *name)
{
    return arena_strdup(&hooks.arena, environment_get(hooks.environment, name));
}

static void set_variable(struct sluice_step *step, const char *name, const char *value)
{
    if (value)
        environment_set(hooks.environment, name, "%s", value);
    else
        environment_unset(hooks.environment, name);
}

static int describe_step(const struct plan *plan, struct error *error)
{
    const struct step *whole = plan->whole;
    const char *folded = whole->placement ? whole->placement->nodes : NULL;
    struct hostlist nodes;
    if (hostlist_expand(folded, &hooks.arena, &nodes, error) < 0)
        return -1;
    hooks.step = (struct sluice_step){
        .job_id = plan->job->id,
        .step_id = whole->id,
        .uid = plan->identity->uid,
        .gid = plan->identity->gid,
        .user = plan->job->user,
        .node = plan->launch.node_name,
        .nodes = nodes.count ? folded : plan->launch.node_name,
        .first_node = nodes.count ? nodes.names[0] : plan->launch.node_name,
        .task_count = whole->task_count,
        .tasks_here = plan->task_count,
        .first_port = plan->step->first_port,
        .port_count = plan->step->port_count,
        .option = get_option,
        .variable = get_variable,
        .set_variable = set_variable,
    };
    return 0;
}

/* A supervisor that hangs in a hook could not even be stopped. It dies instead, and its daemon ends
 * the step. */
static void limit_time(bool is_in_hook)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    alarm(is_in_hook ? hooks.plan->launch.settings->plugins->step_seconds : 0);
    sigprocmask(is_in_hook ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

static int call(struct plugin *plugin, int (*hook)(struct sluice_host *, struct sluice_step *),
                struct error *error)
{
    if (!hook)
        return 0;
    limit_time(true);
    int result = hook(&plugin->host, &hooks.step);
    limit_time(false);
    return plugin_outcome(plugin, result, error);
}

static const struct sluice_task_plugin *table_of(size_t index)
{
    return hooks.tasks.items[index]->table;
}

/* A command checks them too, but need not have been one of ours. */
static int check_options(const struct plan *plan, struct error *error)
{
    const struct job_spec *spec = plan->job->spec;
    for (size_t i = 0; i < spec->plugin_options_count; i++)
        if (task_option_check(&hooks.tasks, spec->plugin_options[i], error) < 0)
            return -1;
    for (size_t i = 0; i < plan->command.plugin_options_count; i++)
        if (task_option_check(&hooks.tasks, plan->command.plugin_options[i], error) < 0)
            return -1;
    return 0;
}

int plugins_begin_step(const struct plan *plan, struct environment *environment,
                       struct error *error)
{
    const struct plugin_settings *settings = plan->launch.settings->plugins;
    if (!settings)
        return check_options(plan, error);
    hooks.plan = plan;
    hooks.environment = environment;
    struct plugin *fabric = NULL;
    if (describe_step(plan, error) < 0 ||
        plugins_load(PLUGIN_TASK, settings->task, settings, &hooks.tasks, error) < 0 ||
        check_options(plan, error) < 0)
        return -1;
    if (settings->fabric && plan->kind == PLAN_STEP &&
        (!(fabric = plugin_load(PLUGIN_SWITCH, settings->fabric, NULL, settings, error)) ||
         call(fabric, ((const struct sluice_switch_plugin *)fabric->table)->step_begin, error) < 0))
        return -1;
    hooks.fabric = fabric;
    for (; hooks.begun < hooks.tasks.count; hooks.begun++)
        if (call(hooks.tasks.items[hooks.begun], table_of(hooks.begun)->step_begin, error) < 0)
            return -1;
    return 0;
}

static void log_failure(const struct error *error)
{
    log_error("job %u: %s", hooks.step.job_id, error->message);
}

void plugins_end_step(void)
{
    struct error error;
    struct plugin *fabric = hooks.fabric;
    while (hooks.begun-- > 0)
        if (call(hooks.tasks.items[hooks.begun], table_of(hooks.begun)->step_end, &error) < 0)
            log_failure(&error);
    if (fabric &&
        call(fabric, ((const struct sluice_switch_plugin *)fabric->table)->step_end, &error) < 0)
        log_failure(&error);
    hooks.begun = 0;
    hooks.fabric = NULL;
}

typedef int task_hook(struct sluice_host *host, struct sluice_step *step,
                      const struct sluice_task *task);

static int call_for_task(size_t index, task_hook *hook, struct sluice_task task,
                         struct error *error)
{
    struct plugin *plugin = hooks.tasks.items[index];
    task.rank = hooks.plan->ranks[task.index];
    return hook ? plugin_outcome(plugin, hook(&plugin->host, &hooks.step, &task), error) : 0;
}

int plugins_prepare_task(uint32_t task, struct error *error)
{
    for (size_t i = 0; i < hooks.begun; i++)
        if (call_for_task(i, table_of(i)->task_prepare,
                          (struct sluice_task){ .index = task, .pid = getpid() }, error) < 0)
            return -1;
    return 0;
}

int plugins_begin_task(uint32_t task, struct error *error)
{
    for (size_t i = 0; i < hooks.begun; i++)
        if (call_for_task(i, table_of(i)->task_begin,
                          (struct sluice_task){ .index = task, .pid = getpid() }, error) < 0)
            return -1;
    return 0;
}

void plugins_end_task(uint32_t task, pid_t pid, uint32_t wait_status)
{
    struct error error;
    struct sluice_task ended = { .index = task, .pid = pid, .status = (int)wait_status };
    for (size_t i = hooks.begun; i-- > 0;) {
        limit_time(true);
        if (call_for_task(i, table_of(i)->task_end, ended, &error) < 0)
            log_failure(&error);
        limit_time(false);
    }
}
