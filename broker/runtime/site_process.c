#include "broker/runtime/site_process.h"

#include "broker/runtime/install.h"
#include "broker/runtime/spawning.h"
#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an error number. */
static int spawn(const struct site_order *order, pid_t *pid)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&site_order_type, order, &encoded);
    OWNED(close_fd) int input = memfd_create("order", MFD_CLOEXEC);
    if (input < 0 || write_all(input, encoded.data, encoded.size) < 0 ||
        lseek(input, 0, SEEK_SET) < 0)
        return errno;

    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    FREED char *program = install_path(PATH_SITE_RUNNER);
    const char *argv[] = { program, order->title, NULL };
    return spawn_apart(pid, program, &actions, POSIX_SPAWN_SETSID, argv, (const char **)environ);
}

void site_process_abandon(struct site_process *process)
{
    if (!site_process_is_busy(process))
        return;
    ev_child_stop(EV_DEFAULT, &process->child);
    free(process->outcome);
    free(process->failure);
    *process = (struct site_process){ 0 };
}

static void on_exit_of_runner(struct ev_loop *loop, ev_child *child, int events)
{
    struct site_process *process = CONTAINER_OF(child, struct site_process, child);
    site_done *done = process->done;
    bool has_failed = child->rstatus != 0;
    SCOPED_BUFFER(failure);
    struct error ignored;
    if (has_failed &&
        (file_read(process->outcome, MAX_TEXT, &failure, &ignored) < 0 || !failure.size))
        buffer_add_text(&failure, process->failure);
    site_process_abandon(process);
    done(process, has_failed ? buffer_text(&failure) : NULL);
}

void site_process_start(struct site_process *process, const struct site_order *order,
                        site_done *done)
{
    pid_t pid = 0;
    int number = spawn(order, &pid);
    *process = (struct site_process){ .done = done, .outcome = xstrdup(order->outcome) };
    ev_child_init(&process->child, on_exit_of_runner, pid, 0);
    if (number == 0) {
        process->failure =
            xasprintf("%s error: its outcome was lost; see the daemon's log", order->title);
        ev_child_start(EV_DEFAULT, &process->child);
        return;
    }
    process->failure =
        xasprintf("%s error: cannot run " PATH_SITE_RUNNER ": %s", order->title, strerror(number));
    process->child.rstatus = W_EXITCODE(1, 0);
    ev_feed_event(EV_DEFAULT, &process->child, EV_CHILD);
}

void site_environment_begin(struct environment *environment, const char *context, const char *conf,
                            const char *door)
{
    FREED char *commands = install_path(PATH_SLURM_COMMANDS);
    environment_set(environment, "PATH",
                    "%s:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", commands);
    environment_set(environment, "SLURM_SCRIPT_CONTEXT", "%s", context);
    if (conf)
        environment_set(environment, "SLURM_CONF", "%s", conf);
    if (door)
        environment_set(environment, "SLUICE_DOOR", "%s", door);
}
