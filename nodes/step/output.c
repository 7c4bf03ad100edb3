#include "nodes/step/output.h"

#include "nodes/step/clients.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A pipe is enlarged only once this much has gone through it, since most carry a few lines. */
enum { LARGE_PIPE_SIZE = 4 * MAX_CHUNK };

/* A message costs every process on its way a wake-up, so bulk output is not sent write by write. */
static const double gather_seconds = 0.001;

/* More than a terminal's buffers hold. */
enum { TERMINAL_SIZE = 1 << 20 };

static void report(const struct source *source, struct bytes data)
{
    struct supervisor *supervisor = source->task->supervisor;
    if (data.size > 0)
        clients_report(supervisor,
                       &(struct step_report){ .kind = source->kind,
                                              .task = supervisor->plan.ranks[source->task->index],
                                              .data = data });
}

static void close_source(struct source *source)
{
    ev_io_stop(source->task->supervisor->loop, &source->watcher);
    ev_timer_stop(source->task->supervisor->loop, &source->gathering);
    close_fd(&source->watcher.fd);
    report(source, buffer_bytes(&source->unfinished_line));
    buffer_release(&source->unfinished_line);
}

/* Returns the number of bytes read. */
static size_t read_chunk(struct source *source)
{
    static char chunk[MAX_CHUNK];
    const struct step_command *command = &source->task->supervisor->plan.command;
    struct buffer *line = &source->unfinished_line;
    ssize_t got = read(source->watcher.fd, chunk + line->size, sizeof chunk - line->size);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            close_source(source);
        return 0;
    }
    if (source->bytes_read < LARGE_PIPE_SIZE && source->bytes_read + (size_t)got >= LARGE_PIPE_SIZE)
        source->is_bulk = fcntl(source->watcher.fd, F_SETPIPE_SZ, LARGE_PIPE_SIZE) > 0;
    source->bytes_read += (size_t)got;

    size_t size = line->size + (size_t)got, whole = size;
    if (!command->unbuffered && !command->terminal) {
        const char *newline = memrchr(chunk + line->size, '\n', (size_t)got);
        if (!newline && size < sizeof chunk) {
            buffer_add(line, chunk + line->size, (size_t)got);
            return (size_t)got;
        }
        whole = newline ? (size_t)(newline + 1 - chunk) : size;
    }
    if (line->size > 0)
        memcpy(chunk, line->data, line->size);
    line->size = 0;
    buffer_add(line, chunk + whole, size - whole);
    report(source, bytes_of(chunk, whole));
    return (size_t)got;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct source *source = CONTAINER_OF(watcher, struct source, watcher);
    /* Pausing is left until a task has something to say, and costs nothing for the quiet ones. */
    if (source->task->supervisor->output_paused) {
        ev_io_stop(loop, watcher);
        return;
    }
    size_t got = read_chunk(source);
    if (source->is_bulk && got > 0 && got < MAX_CHUNK / 2 &&
        !source->task->supervisor->plan.command.unbuffered) {
        ev_io_stop(loop, watcher);
        ev_timer_again(loop, &source->gathering);
    }
}

static void watch(struct source *source)
{
    if (source->watcher.fd >= 0)
        ev_io_start(source->task->supervisor->loop, &source->watcher);
}

static void on_gathered(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_timer_stop(loop, timer);
    watch(CONTAINER_OF(timer, struct source, gathering));
}

static void connect_source(struct source *source, struct task *task, enum report_kind kind, int fd)
{
    *source = (struct source){ .task = task, .kind = kind };
    ev_io_init(&source->watcher, on_readable, fd, EV_READ);
    ev_timer_init(&source->gathering, on_gathered, 0, gather_seconds);
    watch(source);
}

void output_connect(struct task *task, int output_fd, int error_fd)
{
    connect_source(&task->output, task, REPORT_KIND_OUTPUT, output_fd);
    connect_source(&task->error, task, REPORT_KIND_ERROR, error_fd);
}

void output_pause(struct supervisor *supervisor, bool paused)
{
    bool resumes = supervisor->output_paused && !paused;
    uint32_t count = supervisor->plan.task_count;
    supervisor->output_paused = paused;
    if (!resumes || count == 0)
        return;
    /* Another task goes first each time, or the same few would fill every window. */
    uint32_t first = supervisor->resumptions++ % count;
    for (uint32_t i = 0; i < count; i++) {
        struct task *task = &supervisor->tasks[(first + i) % count];
        watch(&task->output);
        watch(&task->error);
    }
}

/* Takes no more than the pipe holds, since something that the task started may go on writing. */
static void drain(struct source *source)
{
    size_t total = source->watcher.fd < 0 ? 0 : read_chunk(source);
    if (total == 0)
        return;
    int capacity = fcntl(source->watcher.fd, F_GETPIPE_SZ);
    size_t limit = capacity > 0 ? (size_t)capacity : TERMINAL_SIZE;
    for (size_t got = total; got > 0 && total <= limit; total += got)
        got = read_chunk(source);
}

void output_drain(struct task *task)
{
    drain(&task->output);
    drain(&task->error);
}

void output_close(struct task *task)
{
    output_drain(task);
    close_source(&task->output);
    close_source(&task->error);
}
