#include "nodes/step/user/task.h"

#include "broker/runtime/install.h"
#include "broker/runtime/login.h"
#include "nodes/step/binding.h"
#include "nodes/step/plugins.h"
#include "nodes/step/user/files.h"
#include "nodes/step/user/hooks.h"
#include "nodes/step/user_process.h"
#include "nodes/step/variables.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USER_EPILOG_SECONDS = 10 };

static bool is_here(const char *path)
{
    struct stat here, there;
    return stat(".", &here) == 0 && stat(path, &there) == 0 && here.st_dev == there.st_dev &&
           here.st_ino == there.st_ino;
}

static void enter_folder(const char *folder, struct environment *environment)
{
    if (chdir(folder) < 0) {
        user_process_complain("couldn't chdir to `%s': %s: going to /tmp instead", folder,
                              strerror(errno));
        folder = "/tmp";
        if (chdir(folder) < 0)
            _exit(EXIT_FAILURE);
    }
    /* The submitter's PWD may reach the same folder through a link, and is then kept. */
    const char *named = environment_get(environment, "PWD");
    if (!named || (!text_equal(named, folder) && !is_here(named)))
        environment_set(environment, "PWD", "%s", folder);
}

static void provide_temporary_folder(struct environment *environment)
{
    const char *folder = environment_get(environment, "TMPDIR");
    if (!folder || access(folder, W_OK | X_OK) == 0)
        return;
    if (errno == ENOENT &&
        (mkdir(folder, 0700) == 0 || (errno == EEXIST && access(folder, W_OK | X_OK) == 0)))
        return;
    user_process_complain("Unable to create TMPDIR [%s]: %s", folder, strerror(errno));
    user_process_complain("Setting TMPDIR to /tmp");
    environment_set(environment, "TMPDIR", "/tmp");
}

/* After --export=NONE a script must still find srun, wherever Sluice is installed. */
static void provide_commands(const struct plan *plan, struct environment *environment)
{
    for (size_t i = 0; i < plan->command.environment_count; i++)
        if (text_after(plan->command.environment[i], "PATH="))
            return;
    FREED char *folder = install_path(PATH_SLURM_COMMANDS);
    if (access(folder, F_OK) == 0)
        environment_set(environment, "PATH", "%s:%s", folder, environment_get(environment, "PATH"));
}

static void settle_in(const struct plan *plan, uint32_t task, pid_t pid,
                      struct environment *environment)
{
    login_add_defaults(environment, plan->identity);
    provide_commands(plan, environment);
    variables_add_task(environment, plan, task, pid);
    enter_folder(plan->work_dir, environment);
    provide_temporary_folder(environment);
}

static void run_prolog(const char *name, const char *program, struct environment *environment)
{
    if (program && !hooks_run_prolog(name, program, environment))
        _exit(EXIT_FAILURE);
}

static void set_limits(const struct plan *plan)
{
    const struct step_command *command = &plan->command;
    uint64_t withheld = command->limits_chosen ? 0 : plan->containment.withheld_limits;
    for (size_t i = 0; i < command->limits_count; i++) {
        const struct resource_limit *wanted = &command->limits[i];
        struct rlimit limit;
        if (withheld >> wanted->resource & 1 || getrlimit(wanted->resource, &limit) < 0)
            continue;
        rlim_t soft = wanted->soft < limit.rlim_max ? wanted->soft : limit.rlim_max;
        if (soft != limit.rlim_cur)
            setrlimit(wanted->resource, &(struct rlimit){ soft, limit.rlim_max });
    }
}

/* Looks on the task's PATH and then, as Slurm does, in the working folder. */
static const char *find_program(const char *name, const struct environment *environment,
                                struct arena *arena)
{
    const char *path = environment_get(environment, "PATH"), *unusable = NULL;
    if (strchr(name, '/') || !*name)
        return name;
    size_t count;
    const char **folders =
        text_split(arena, arena_printf(arena, "%s:.", path ? path : ""), ':', &count);
    for (size_t i = 0; i < count; i++) {
        const char *candidate = arena_printf(arena, "%s/%s", folders[i], name);
        struct stat status;
        if (stat(candidate, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        if (access(candidate, X_OK) == 0)
            return candidate;
        unusable = unusable ? unusable : candidate;
    }
    return unusable ? unusable : name;
}

static const char *advice(const struct plan *plan, const char *program, int number)
{
    if (number == ENOEXEC)
        return "; a script must begin with a line such as #!/bin/sh";
    if (number == ENOENT && access(program, F_OK) == 0)
        return "; the interpreter that it names is not on this node";
    if (number == EACCES && plan->kind == PLAN_BATCH)
        return "; users must be able to pass through to the spool, and to run programs there and "
               "the script's interpreter";
    return "";
}

void task_execute(const struct plan *plan, uint32_t task, struct environment *environment,
                  struct error *failure)
{
    struct arena arena = { 0 };
    struct error error;
    user_process_unblock_signals();
    if (files_open(plan, task, failure) < 0) {
        if (plan->kind == PLAN_BATCH)
            user_process_complain("%s", failure->message);
        _exit(EXIT_FAILURE);
    }
    if (binding_apply(plan, task, &error) < 0) {
        user_process_complain("%s", error.message);
        _exit(EXIT_FAILURE);
    }
    if (plan->command.login_environment &&
        login_add_variables(environment, plan->identity, plan->command.login_seconds, &error) < 0)
        user_process_complain("going on without the login environment: %s", error.message);
    settle_in(plan, task, getpid(), environment);
    run_prolog("TaskProlog", plan->launch.settings->task_prolog, environment);
    run_prolog("--task-prolog", plan->command.task_prolog, environment);
    if (plugins_begin_task(task, &error) < 0) {
        user_process_complain("%s", error.message);
        _exit(EXIT_FAILURE);
    }

    const char **argv = plan_argv(plan, task, &arena);
    if (!argv) {
        user_process_complain("No executable program specified for this task");
        _exit(EXIT_FAILURE);
    }
    const char *program = find_program(argv[0], environment, &arena);
    set_limits(plan);
    execve(program, (char *const *)argv, environment->entries);
    int number = errno;
    user_process_complain("execve(): %s: %s%s", argv[0], strerror(number),
                          advice(plan, program, number));
    _exit(number);
}

void task_run_epilogs(const struct plan *plan, uint32_t task, pid_t pid,
                      struct environment *environment)
{
    user_process_unblock_signals();
    settle_in(plan, task, pid, environment);
    if (plan->command.task_epilog)
        hooks_run_epilog(plan->command.task_epilog, environment, USER_EPILOG_SECONDS);
    if (plan->launch.settings->task_epilog)
        hooks_run_epilog(plan->launch.settings->task_epilog, environment, 0);
    _exit(EXIT_SUCCESS);
}
