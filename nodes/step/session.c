#include "nodes/step/session.h"

#include "nodes/step/children.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_SWEEP_SECONDS 0.05
#define SLOWEST_SWEEP_SECONDS 2

static struct process keeper_of(const struct plan *plan)
{
    return (struct process){ .pid = (pid_t)plan->command.keeper->pid,
                             .start_ticks = plan->command.keeper->start_ticks };
}

static void on_keepers_end(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct supervisor *supervisor = CONTAINER_OF(watcher, struct supervisor, session.keepers_end);
    ev_io_stop(loop, watcher);
    ev_timer_stop(loop, &supervisor->session.sweep);
    close(watcher->fd);
    supervisor->session.is_open = false;
    supervisor_reap(supervisor);
}

static void on_sweep(struct ev_loop *loop, ev_timer *timer, int events)
{
    if (timer->repeat < SLOWEST_SWEEP_SECONDS)
        timer->repeat *= 2;
    children_kill(CONTAINER_OF(timer, struct supervisor, session.sweep), false);
}

void session_sweep(struct supervisor *supervisor)
{
    if (supervisor->session.is_open && !ev_is_active(&supervisor->session.sweep))
        ev_timer_again(supervisor->loop, &supervisor->session.sweep);
}

static int move_to_cgroup(const struct supervisor *supervisor, struct error *error)
{
    SCOPED_PROCESS_TABLE(members);
    children_find(supervisor, false, &members);
    for (size_t i = 0; i < members.count; i++) {
        FREED char *pid = xasprintf("%d", members.items[i].pid);
        if (cgroup_write(supervisor->confinement.tasks.text, "cgroup.procs", pid, error) < 0)
            return -1;
    }
    return 0;
}

int session_adopt(struct supervisor *supervisor, struct error *error)
{
    struct login_session *session = &supervisor->session;
    if (!supervisor->plan.command.keeper)
        return fail(error, ERROR_CODE_INVALID, "a session needs a keeper");
    session->keeper = keeper_of(&supervisor->plan);
    int fd = (int)syscall(SYS_pidfd_open, session->keeper.pid, 0);
    if (fd < 0)
        return fail_errno(error, "cannot watch the keeper of a login session");
    struct process found;
    if (!process_find(session->keeper.pid, &found) ||
        found.start_ticks != session->keeper.start_ticks) {
        close(fd);
        return fail(error, ERROR_CODE_INVALID, "a login session has ended before it was adopted");
    }
    session->is_open = true;
    ev_timer_init(&session->sweep, on_sweep, 0, FIRST_SWEEP_SECONDS);
    ev_io_init(&session->keepers_end, on_keepers_end, fd, EV_READ);
    ev_io_start(supervisor->loop, &session->keepers_end);
    return supervisor->confinement.active ? move_to_cgroup(supervisor, error) : 0;
}

void session_tell_keeper(const struct supervisor *supervisor, bool is_adopted)
{
    if (!supervisor->plan.command.keeper)
        return;
    struct process keeper = keeper_of(&supervisor->plan);
    process_signal(&keeper, is_adopted ? SIGUSR1 : SIGUSR2);
}
