#include "nodes/step/tasks.h"

#include "nodes/processes/spool_files.h"
#include "nodes/step/children.h"
#include "nodes/step/clients.h"
#include "nodes/step/input.h"
#include "nodes/step/mpi/mpi.h"
#include "nodes/step/output.h"
#include "nodes/step/plugins.h"
#include "nodes/step/terminal.h"
#include "nodes/step/user/copy.h"
#include "nodes/step/user/files.h"
#include "nodes/step/user/labels.h"
#include "nodes/step/user/task.h"
#include "nodes/step/variables.h"
#include "schemas/base/file.h"
#include "schemas/values/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The ends of one task's pipes, by its descriptor; -1 where there is none. */
struct wiring {
    int task[STANDARD_STREAMS], supervisor[STANDARD_STREAMS], labeller[STANDARD_STREAMS];
};

static void wiring_close(struct wiring *wiring)
{
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        close_fd(&wiring->task[fd]);
        close_fd(&wiring->supervisor[fd]);
        close_fd(&wiring->labeller[fd]);
    }
}

/* A task can open /dev/stdout only if its user owns what that leads to. */
static int give_to_user(const struct plan *plan, int fd)
{
    return plan->identity->uid == geteuid() ? 0 : fchown(fd, plan->identity->uid, (gid_t)-1);
}

static int wire_terminal(struct supervisor *supervisor, struct wiring *wiring, struct error *error)
{
    const struct plan *plan = &supervisor->plan;
    if (terminal_open(&supervisor->terminal, &wiring->task[STDIN_FILENO], error) < 0)
        return -1;
    terminal_resize(supervisor->terminal, plan->command.rows, plan->command.columns);
    int slave = wiring->task[STDIN_FILENO];
    if (give_to_user(plan, slave) < 0 || (wiring->task[STDOUT_FILENO] = dup(slave)) < 0 ||
        (wiring->task[STDERR_FILENO] = dup(slave)) < 0 ||
        (wiring->supervisor[STDIN_FILENO] = dup(supervisor->terminal)) < 0 ||
        (wiring->supervisor[STDOUT_FILENO] = dup(supervisor->terminal)) < 0)
        return fail_errno(error, "cannot set up a pseudo-terminal");
    return 0;
}

static int wire_pipes(const struct plan *plan, uint32_t task, struct wiring *wiring,
                      struct error *error)
{
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        bool to_client = plan_route(plan, task, fd) == STREAM_ROUTE_CLIENT;
        bool joined = fd == STDERR_FILENO && plan_joins_error_to_output(plan, task);
        if (!to_client && (!plan_labels(plan, task, fd) || joined))
            continue;
        int ends[2], tasks_end = fd == STDIN_FILENO ? 0 : 1;
        if (pipe2(ends, O_CLOEXEC) < 0)
            return fail_errno(error, "cannot make a pipe for task %u", plan->ranks[task]);
        wiring->task[fd] = ends[tasks_end];
        (to_client ? wiring->supervisor : wiring->labeller)[fd] = ends[!tasks_end];
        if (give_to_user(plan, ends[tasks_end]) < 0 ||
            (to_client && fcntl(ends[!tasks_end], F_SETFL, O_NONBLOCK) < 0))
            return fail_errno(error, "cannot set up a pipe for task %u", plan->ranks[task]);
    }
    return 0;
}

/* Those of `fds` that are -1 become /dev/null, as all do if it is NULL. */
static struct user_process process_with(const struct supervisor *supervisor, const int *fds)
{
    struct user_process process = { .fds[USER_EXTRA_FD] = -1 };
    for (int fd = 0; fd < STANDARD_STREAMS; fd++)
        process.fds[fd] = fds && fds[fd] >= 0 ? fds[fd] : supervisor->null_fd;
    return process;
}

static pid_t fork_helper(struct supervisor *supervisor, const int *fds, bool is_epilog)
{
    struct user_process process = process_with(supervisor, fds);
    /* The others run only our own code, and must work when the step's memory is full. */
    if (is_epilog && supervisor->confinement.active)
        process.cgroup = supervisor->confinement.step.text;
    pid_t pid = user_process_fork(&supervisor->plan, &process);
    if (pid > 0)
        children_add_helper(supervisor, pid, is_epilog);
    return pid;
}

static int start_labeller(struct task *task, const struct wiring *wiring, struct error *error)
{
    if (wiring->labeller[STDOUT_FILENO] < 0 && wiring->labeller[STDERR_FILENO] < 0)
        return 0;
    pid_t pid = fork_helper(task->supervisor, wiring->labeller, false);
    if (pid == 0)
        labels_write(&task->supervisor->plan, task->index);
    return pid < 0 ? fail_errno(error, "cannot start a process to label the output") : 0;
}

/* For --slurmd-debug. */
static void tell_progress(const struct task *task, const char *what, uint32_t number)
{
    const struct plan *plan = &task->supervisor->plan;
    if (!plan->command.tells_progress)
        return;
    FREED char *line = xasprintf("slurmstepd: %s: task %u %s %u", plan->launch.node_name,
                                 plan->ranks[task->index], what, number);
    clients_report(task->supervisor,
                   &(struct step_report){ .kind = REPORT_KIND_NOTICE, .text = line });
}

/* `barrier` is the task's end of the pipe that files_open takes, or -1. */
static int start_task(struct task *task, int barrier, struct error *error)
{
    struct supervisor *supervisor = task->supervisor;
    const struct plan *plan = &supervisor->plan;
    bool has_terminal = plan_has_terminal(plan, task->index);
    OWNED(wiring_close) struct wiring wiring;
    memset(&wiring, -1, sizeof wiring);
    OWNED(close_fd) int pmi_fd = -1;
    if ((has_terminal ? wire_terminal(supervisor, &wiring, error)
                      : wire_pipes(plan, task->index, &wiring, error)) < 0 ||
        start_labeller(task, &wiring, error) < 0 || mpi_connect_task(task, &pmi_fd, error) < 0)
        return -1;

    struct user_process process = process_with(supervisor, wiring.task);
    process.fds[USER_EXTRA_FD] = barrier;
    process.pmi_fd = pmi_fd;
    process.takes_terminal = has_terminal;
    process.task = plan->kind == PLAN_COPY ? NULL : &task->index;
    if (supervisor->confinement.active)
        process.cgroup = supervisor->confinement.tasks.text;
    process.failure = &supervisor->task_failures[task->index];
    pid_t pid = user_process_fork(plan, &process);
    if (pid < 0)
        return fail_errno(error, "cannot fork task %u", plan->ranks[task->index]);
    if (pid == 0 && plan->kind == PLAN_COPY)
        _exit(copy_receive(plan->command.file, STDIN_FILENO, process.failure) < 0);
    if (pid == 0) {
        mpi_add_variables(task, &supervisor->environment);
        task_execute(plan, task->index, &supervisor->environment, process.failure);
    }

    task->pid = pid;
    tell_progress(task, "started as process", (uint32_t)pid);
    supervisor->tasks_running++;
    input_connect(task, wiring.supervisor[STDIN_FILENO]);
    output_connect(task, wiring.supervisor[STDOUT_FILENO], wiring.supervisor[STDERR_FILENO]);
    memset(wiring.supervisor, -1, sizeof wiring.supervisor);
    return 0;
}

/* The spool is ours alone, so the user can change the script's content and never its name. */
static int write_script(struct supervisor *supervisor, struct error *error)
{
    const struct plan *plan = &supervisor->plan;
    OWNED(close_fd)
    int fd = open(spool_name(plan->serial, SPOOL_SCRIPT).text,
                  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    if (fd >= 0 && write_all(fd, plan->launch.script.data, plan->launch.script.size) == 0 &&
        give_to_user(plan, fd) == 0)
        return 0;
    supervisor->end.cause = END_CAUSE_NODE_FAIL; /* another node may do better */
    supervisor->end.lacked_room = errno == ENOSPC || errno == EDQUOT;
    return fail_errno(error, "cannot write the script to %s", plan->script_path);
}

void tasks_prepare(struct supervisor *supervisor)
{
    supervisor->tasks = xcalloc(supervisor->plan.task_count + 1, sizeof *supervisor->tasks);
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        struct task *task = &supervisor->tasks[i];
        *task = (struct task){ .supervisor = supervisor, .index = i };
        input_connect(task, -1);
        output_connect(task, -1, -1);
    }
}

void tasks_release(struct supervisor *supervisor)
{
    mpi_release(supervisor);
    free(supervisor->tasks);
    environment_release(&supervisor->environment);
}

/* It is kept for the supervisor's next step, since shared memory is dear to make. */
static struct error *share_failures(uint32_t task_count)
{
    static struct error *failures = MAP_FAILED;
    static size_t room;
    size_t size = (task_count + 1) * sizeof *failures;
    if (failures != MAP_FAILED && size <= room)
        return memset(failures, 0, size);
    if (failures != MAP_FAILED)
        munmap(failures, room);
    room = size;
    return failures = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int tasks_start(struct supervisor *supervisor, struct error *error)
{
    const struct plan *plan = &supervisor->plan;
    supervisor->task_failures = share_failures(plan->task_count);
    int barrier[2] = { -1, -1 };
    if (supervisor->task_failures == MAP_FAILED ||
        (files_need_barrier(plan) && pipe2(barrier, O_CLOEXEC) < 0))
        return fail_errno(error, "cannot prepare the tasks");
    OWNED(close_fd) int reading_end = barrier[0];
    OWNED(close_fd) int writing_end = barrier[1];
    if (plan->kind == PLAN_BATCH && write_script(supervisor, error) < 0)
        return -1;
    if (plan->kind != PLAN_COPY)
        variables_add_step(&supervisor->environment, plan);
    if (plugins_begin_step(plan, &supervisor->environment, error) < 0 ||
        mpi_start(supervisor, error) < 0)
        return -1;

    for (uint32_t i = 0; i < plan->task_count; i++) {
        if (start_task(&supervisor->tasks[i], i == 0 ? writing_end : reading_end, error) < 0)
            return -1;
        close_fd(&writing_end);
    }
    return 0;
}

static void record_exit(struct task *task, uint32_t wait_status)
{
    struct supervisor *supervisor = task->supervisor;
    task->exited = true;
    task->wait_status = wait_status;
    task->cause = supervisor->end.cause;
    supervisor->end.wait_status = wait_status_highest(supervisor->end.wait_status, wait_status);
    if (supervisor->plan.kind != PLAN_COPY)
        clients_report_exit(task);
}

void tasks_fail_unstarted(struct supervisor *supervisor)
{
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++)
        if (supervisor->tasks[i].pid == 0)
            record_exit(&supervisor->tasks[i], W_EXITCODE(EXIT_FAILURE, 0));
}

static void start_epilogs(const struct task *task)
{
    struct supervisor *supervisor = task->supervisor;
    const struct plan *plan = &supervisor->plan;
    if (plan->kind == PLAN_COPY ||
        (!plan->command.task_epilog && !plan->launch.settings->task_epilog))
        return;
    pid_t pid = fork_helper(supervisor, NULL, true);
    if (pid == 0)
        task_run_epilogs(plan, task->index, task->pid, &supervisor->environment);
    if (pid < 0)
        clients_report(supervisor, &(struct step_report){ .kind = REPORT_KIND_NOTICE,
                                                          .text = SLURM_ERROR_PREFIX
                                                          "cannot fork a task epilog" });
}

void tasks_take_exit(struct task *task, uint32_t wait_status)
{
    struct supervisor *supervisor = task->supervisor;
    struct error failure = supervisor->task_failures[task->index];
    failure.message[sizeof failure.message - 1] = '\0';
    if (failure.code == ERROR_CODE_NONE && wait_status != 0 && supervisor->plan.kind == PLAN_COPY)
        error_set(&failure, ERROR_CODE_SYSTEM, "the process that wrote the file was killed");
    if (failure.code != ERROR_CODE_NONE)
        supervisor_note_failure(supervisor, &failure);

    supervisor->tasks_running--;
    input_close(task);
    output_drain(task);
    tell_progress(task, "ended with status", (uint32_t)wait_status_exit_code(wait_status));
    record_exit(task, memory_watch_judge(supervisor, wait_status));
    mpi_take_exit(task);
    if (supervisor->plan.kind != PLAN_COPY)
        plugins_end_task(task->index, task->pid, wait_status);
    start_epilogs(task);
}

void tasks_finish(struct supervisor *supervisor)
{
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++)
        output_close(&supervisor->tasks[i]);
    close_fd(&supervisor->terminal);
    if (supervisor->plan.kind == PLAN_BATCH)
        unlink(spool_name(supervisor->plan.serial, SPOOL_SCRIPT).text);
}

void tasks_tell_user(struct supervisor *supervisor, const char *text)
{
    const struct plan *plan = &supervisor->plan;
    FREED char *line = xasprintf("%s%s", text, plan->command.terminal ? "\r\n" : "\n");
    enum stream_route route = plan_route(plan, 0, STDERR_FILENO);
    if (route == STREAM_ROUTE_CLIENT) {
        output_drain(&supervisor->tasks[0]);
        clients_report(supervisor, &(struct step_report){ .kind = REPORT_KIND_ERROR,
                                                          .task = plan->ranks[0],
                                                          .data = bytes_of_text(line) });
    } else if (route == STREAM_ROUTE_FILE && fork_helper(supervisor, NULL, false) == 0) {
        files_add_error_line(plan, 0, line);
        _exit(EXIT_SUCCESS);
    }
}
