#include "nodes/step/children.h"

#include "nodes/step/tasks.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void children_add_helper(struct supervisor *supervisor, pid_t pid, bool is_epilog)
{
    APPEND(supervisor->helpers, supervisor->helper_count, (struct helper){ pid, is_epilog });
}

/* A helper that has been reaped keeps its place, with no id. */
static struct helper *find_helper(const struct supervisor *supervisor, pid_t pid)
{
    for (size_t i = 0; i < supervisor->helper_count; i++)
        if (supervisor->helpers[i].pid == pid)
            return &supervisor->helpers[i];
    return NULL;
}

void children_kill_helper(const struct supervisor *supervisor, pid_t pid)
{
    if (pid > 0 && find_helper(supervisor, pid))
        kill(pid, SIGKILL);
}

bool children_have_epilog(const struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->helper_count; i++)
        if (supervisor->helpers[i].is_epilog)
            return true;
    return false;
}

static bool is_running(const struct task *task)
{
    return task->pid > 0 && !task->exited;
}

static struct task *find_task(const struct supervisor *supervisor, pid_t pid)
{
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++)
        if (supervisor->tasks[i].pid == pid && is_running(&supervisor->tasks[i]))
            return &supervisor->tasks[i];
    return NULL;
}

bool children_reap(struct supervisor *supervisor)
{
    for (;;) {
        siginfo_t child = { 0 };
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
            return false;
        if (!child.si_pid)
            return true;
        struct helper *helper = find_helper(supervisor, child.si_pid);
        bool is_traced = child.si_code == CLD_TRAPPED; /* it asked for that, and has only stopped */
        if (is_traced) {
            waitid(P_PID, (id_t)child.si_pid, &child, WSTOPPED | WNOHANG | __WALL);
            continue;
        }
        if (helper) {
            waitpid(child.si_pid, NULL, __WALL);
            *helper = (struct helper){ 0 };
            continue;
        }
        int status;
        meter_reap(supervisor, child.si_pid, &status);
        struct task *task = find_task(supervisor, child.si_pid);
        if (task)
            tasks_take_exit(task, (uint32_t)status);
    }
}

struct choice_of_children {
    const struct supervisor *supervisor;
    pid_t parent;
    bool helpers_too;
};

static bool is_chosen(const struct process *process, void *context)
{
    const struct choice_of_children *choice = context;
    return process->parent == choice->parent &&
           (choice->helpers_too || !find_helper(choice->supervisor, process->pid));
}

void children_find(const struct supervisor *supervisor, bool helpers_too, struct process_table *out)
{
    SCOPED_PROCESS_TABLE(all);
    struct choice_of_children choice = {
        supervisor, supervisor->session.is_open ? supervisor->session.keeper.pid : getpid(),
        helpers_too
    };
    process_table_read(&all);
    process_table_families(&all, is_chosen, &choice, out);
}

void children_signal_tasks_only(struct supervisor *supervisor, int signal)
{
    for (uint32_t i = 0; supervisor->tasks_running > 0 && i < supervisor->plan.task_count; i++)
        if (is_running(&supervisor->tasks[i]))
            kill(supervisor->tasks[i].pid, signal);
}

void children_signal(struct supervisor *supervisor, const int *signals, size_t count)
{
    SCOPED_PROCESS_TABLE(descendants);
    if (supervisor->ended)
        return;
    children_find(supervisor, false, &descendants);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < descendants.count; j++)
            process_signal(&descendants.items[j], signals[i]);
}

void children_kill(struct supervisor *supervisor, bool helpers_too)
{
    SCOPED_PROCESS_TABLE(descendants);
    pid_t self = getpid();
    confinement_kill(&supervisor->confinement, helpers_too);
    unkillable_watch(supervisor, helpers_too);
    children_signal_tasks_only(supervisor, SIGKILL);
    children_find(supervisor, helpers_too, &descendants);
    for (size_t i = 0; i < descendants.count; i++) {
        const struct process *process = &descendants.items[i];
        /* A group dies as one, so nothing in it escapes by forking faster than /proc can be read.
         * Our own child keeps its group's id from being used again until we reap it. */
        if (process->parent == self && process->group > 1 && process->group != self)
            kill(-process->group, SIGKILL);
        process_signal(process, SIGKILL);
    }
}
