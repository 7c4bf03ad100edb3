#include "nodes/step/children.h"

#include "broker/runtime/clock.h"
#include "nodes/step/tasks.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES_PER_BLOCK = 512 };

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

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * MICROSECONDS_PER_SECOND + (uint64_t)time.tv_usec;
}

static void add_usage(struct usage *total, const struct rusage *used)
{
    total->user_us += microseconds(used->ru_utime);
    total->system_us += microseconds(used->ru_stime);
    total->read_bytes += (uint64_t)used->ru_inblock * BYTES_PER_BLOCK;
    total->write_bytes += (uint64_t)used->ru_oublock * BYTES_PER_BLOCK;
    if ((uint64_t)used->ru_maxrss > total->max_rss_kb)
        total->max_rss_kb = (uint64_t)used->ru_maxrss;
}

bool children_reap(struct supervisor *supervisor)
{
    for (;;) {
        int status;
        struct rusage used;
        pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &used);
        if (pid <= 0)
            return pid == 0;
        if (WIFSTOPPED(status))
            continue; /* a child that asked to be traced */

        struct helper *helper = find_helper(supervisor, pid);
        if (helper) {
            *helper = (struct helper){ 0 };
            continue;
        }
        add_usage(&supervisor->usage, &used);
        struct task *task = find_task(supervisor, pid);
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
    struct choice_of_children choice = { supervisor, getpid(), helpers_too };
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
