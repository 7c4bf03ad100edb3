#include "nodes/step/user/files.h"

#include "nodes/step/user_process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool files_need_barrier(const struct plan *plan)
{
    return plan->task_count > 1 && !plan->appends &&
           (plan->streams[STDOUT_FILENO].route == STREAM_ROUTE_FILE ||
            plan->streams[STDERR_FILENO].route == STREAM_ROUTE_FILE);
}

/* Whatever is wrong with a file shows when its task opens it. */
static void empty_all(const struct plan *plan)
{
    SCOPED_ARENA(arena);
    for (uint32_t task = 0; task < plan->task_count; task++)
        for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
            if (plan_route(plan, task, fd) == STREAM_ROUTE_FILE)
                (void)!truncate(plan_path(plan, task, fd, &arena), 0);
}

static void pass_barrier(const struct plan *plan, uint32_t task)
{
    char nothing;
    if (task == 0)
        empty_all(plan);
    else
        (void)!read(USER_EXTRA_FD, &nothing, 1);
    close(USER_EXTRA_FD);
}

int files_open_to_append(const char *path, int more_flags)
{
    return open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | more_flags, 0666);
}

static int open_stream(const struct plan *plan, uint32_t task, int fd, int flags,
                       struct error *error)
{
    static const char *const names[] = { "input", "output", "error" };
    SCOPED_ARENA(arena);
    const char *path = plan_path(plan, task, fd, &arena);
    OWNED(close_fd)
    int file = fd == STDIN_FILENO ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)
                                  : files_open_to_append(path, flags);
    if (file >= 0 && (plan_labels(plan, task, fd) || dup2(file, fd) >= 0))
        return 0;
    bool lacks_folder = fd != STDIN_FILENO && errno == ENOENT;
    return fail(error, ERROR_CODE_SYSTEM, "Could not open %s file %.300s: %s%s", names[fd], path,
                strerror(errno), lacks_folder ? "; make its folder first" : "");
}

int files_open(const struct plan *plan, uint32_t task, struct error *error)
{
    bool has_barrier = files_need_barrier(plan);
    int flags = O_CREAT | (plan->appends || has_barrier ? 0 : O_TRUNC);
    if (has_barrier)
        pass_barrier(plan, task);
    /* The input comes last, so that its error can be written where the user will look. */
    static const int order[] = { STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO };
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        int fd = order[i];
        if (plan_route(plan, task, fd) != STREAM_ROUTE_FILE)
            continue;
        if (fd == STDERR_FILENO && plan_joins_error_to_output(plan, task))
            dup2(STDOUT_FILENO, STDERR_FILENO);
        else if (open_stream(plan, task, fd, flags, error) < 0)
            return -1;
    }
    return 0;
}

void files_add_error_line(const struct plan *plan, uint32_t task, const char *line)
{
    SCOPED_ARENA(arena);
    OWNED(close_fd)
    int file = files_open_to_append(plan_path(plan, task, STDERR_FILENO, &arena), O_NONBLOCK);
    if (file >= 0)
        (void)!write(file, line, strlen(line));
}
