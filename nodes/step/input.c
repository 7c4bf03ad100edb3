#include "nodes/step/input.h"

#include "nodes/step/clients.h"
#include "nodes/step/terminal.h"

#include <errno.h>
#include <unistd.h>
#include <utlist.h>

/* Each client keeps to 1 MiB, but may send it a byte at a time. */
enum { MAX_INPUT_SIZE = 64 << 20 };

struct input_item {
    uint64_t channel, sequence;
    uint32_t readers; /* tasks that have yet to get all of it */
    size_t size;
    struct input_item *prev, *next;
    char data[];
};

static void drop_delivered(struct supervisor *supervisor)
{
    while (supervisor->input && supervisor->input->readers == 0) {
        struct input_item *item = supervisor->input;
        DL_DELETE(supervisor->input, item);
        supervisor->input_size -= sizeof *item + item->size;
        free(item);
    }
}

static void advance(struct sink *sink)
{
    sink->item->readers--;
    sink->item = sink->item->next;
    sink->offset = 0;
}

static void close_sink(struct task *task)
{
    struct sink *sink = &task->input;
    while (sink->item)
        advance(sink);
    ev_io_stop(task->supervisor->loop, &sink->watcher);
    close_fd(&sink->watcher.fd);
}

void input_close(struct task *task)
{
    bool had_some = task->input.item != NULL;
    close_sink(task);
    drop_delivered(task->supervisor);
    if (had_some)
        clients_report_progress(task->supervisor);
}

static void feed(struct task *task)
{
    struct supervisor *supervisor = task->supervisor;
    struct sink *sink = &task->input;
    while (sink->item) {
        ssize_t written = write(sink->watcher.fd, sink->item->data + sink->offset,
                                sink->item->size - sink->offset);
        if (written < 0 && errno != EAGAIN) {
            close_sink(task);
            return;
        }
        if (written < 0 || (sink->offset += (size_t)written) < sink->item->size) {
            ev_io_start(supervisor->loop, &sink->watcher);
            return;
        }
        advance(sink);
    }
    ev_io_stop(supervisor->loop, &sink->watcher);
    if (supervisor->input_ended && sink->watcher.fd >= 0) {
        if (plan_has_terminal(&supervisor->plan, task->index))
            terminal_type_end_of_file(sink->watcher.fd);
        close_sink(task);
    }
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct task *task = CONTAINER_OF(watcher, struct task, input.watcher);
    feed(task);
    drop_delivered(task->supervisor);
    clients_report_progress(task->supervisor);
}

void input_connect(struct task *task, int fd)
{
    ev_io_init(&task->input.watcher, on_writable, fd, EV_WRITE);
}

bool input_has_room(const struct supervisor *supervisor)
{
    return supervisor->input_size < MAX_INPUT_SIZE;
}

void input_add(struct supervisor *supervisor, uint64_t channel, const struct step_control *control)
{
    if (control->data.size == 0 || supervisor->input_ended)
        return;
    struct input_item *item = xmalloc(sizeof *item + control->data.size);
    *item = (struct input_item){ .channel = channel,
                                 .sequence = control->sequence,
                                 .size = control->data.size };
    memcpy(item->data, control->data.data, item->size);
    DL_APPEND(supervisor->input, item);
    supervisor->input_size += sizeof *item + item->size;

    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        struct task *task = &supervisor->tasks[i];
        if (task->input.watcher.fd < 0)
            continue;
        item->readers++;
        if (!task->input.item) {
            task->input.item = item;
            feed(task);
        }
    }
    drop_delivered(supervisor);
}

void input_end(struct supervisor *supervisor)
{
    supervisor->input_ended = true;
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++)
        if (!supervisor->tasks[i].input.item)
            feed(&supervisor->tasks[i]);
}

uint64_t input_first_waiting(const struct supervisor *supervisor, uint64_t channel)
{
    const struct input_item *item;
    DL_SEARCH_SCALAR(supervisor->input, item, channel, channel);
    return item ? item->sequence : 0;
}
