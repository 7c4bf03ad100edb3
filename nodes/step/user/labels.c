#include "nodes/step/user/labels.h"

#include "nodes/step/user/files.h"
#include "schemas/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10 };

struct labelled_file {
    int fd;
    struct buffer unwritten;
    bool in_line; /* the label of the current line has been added */
};

/* Tasks may share the file, so each write holds whole lines, unless one is very long. Returns false
 * at the end of the input, and if the file takes no more: then the task gets SIGPIPE. */
static bool pass_on(int from, struct labelled_file *file, const char *label, bool unbuffered)
{
    static char chunk[READ_SIZE];
    struct buffer *out = &file->unwritten;
    ssize_t got = read(from, chunk, sizeof chunk);
    size_t whole = 0;
    for (const char *at = chunk, *end = chunk + (got > 0 ? got : 0); at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const char *next = newline ? newline + 1 : end;
        if (!file->in_line)
            buffer_add_text(out, label);
        buffer_add(out, at, (size_t)(next - at));
        file->in_line = !newline;
        whole = newline ? out->size : whole;
        at = next;
    }
    if (got <= 0 || unbuffered || out->size - whole >= MAX_CHUNK)
        whole = out->size;
    if (write_all(file->fd, out->data, whole) < 0)
        return false;
    if (whole > 0)
        buffer_drop_front(out, whole);
    return got > 0;
}

void labels_write(const struct plan *plan, uint32_t task)
{
    struct arena arena = { 0 };
    int width = snprintf(NULL, 0, "%u", plan->step->task_count - 1);
    const char *label = arena_printf(&arena, "%*u: ", width, plan->ranks[task]);

    struct pollfd pipes[2] = { { .fd = -1 }, { .fd = -1 } };
    struct labelled_file files[2] = { 0 };
    for (int i = 0, fd = STDOUT_FILENO; i < 2; i++, fd++) {
        if (!plan_labels(plan, task, fd))
            continue;
        pipes[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
        files[i].fd = files_open_to_append(plan_path(plan, task, fd, &arena), O_CREAT);
    }
    while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && poll(pipes, 2, -1) >= 0)
        for (int i = 0; i < 2; i++)
            if (pipes[i].revents &&
                !pass_on(pipes[i].fd, &files[i], label, plan->command.unbuffered))
                close_fd(&pipes[i].fd);
    _exit(EXIT_SUCCESS);
}
