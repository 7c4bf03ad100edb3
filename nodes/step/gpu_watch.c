#include "nodes/step/gpu_watch.h"

#include "broker/runtime/install.h"
#include "nodes/processes/gpu_use.h"
#include "nodes/step/children.h"
#include "nodes/step/daemon_link.h"
#include "nodes/step/user_process.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { PROBE_SECONDS = 5, READ_SIZE = 4096, MOST_BYTES = 1 << 20 };

static bool has_gpus(const struct plan *plan)
{
    const struct placement *placement = plan->step->placement;
    for (size_t i = 0; i < placement->devices_count; i++)
        if (placement->devices[i].node == plan->launch.node &&
            text_list_has("gpu,shard,mps", placement->devices[i].name))
            return true;
    return false;
}

static void take_lines(struct supervisor *supervisor, const char *at)
{
    const char *end = strstr(at, GPU_USE_END);
    if (!end)
        return;
    meter_begin_gpus(supervisor);
    for (uint64_t pid, bytes, percent; at < end && text_scan_u64(&at, &pid) && *at++ == ' ' &&
                                       text_scan_u64(&at, &bytes) && *at++ == ' ' &&
                                       text_scan_u64(&at, &percent) && *at++ == '\n';)
        meter_add_gpu_use(supervisor, (uint32_t)pid, bytes, (uint32_t)percent);
    meter_end_gpus(supervisor);
}

void gpu_watch_stop(struct supervisor *supervisor)
{
    struct gpu_watch *watch = &supervisor->gpus;
    if (!ev_is_active(&watch->pipe))
        return;
    ev_io_stop(supervisor->loop, &watch->pipe);
    close(watch->pipe.fd);
    children_kill_helper(supervisor, watch->probe);
    take_lines(supervisor, buffer_text(&watch->lines));
    buffer_release(&watch->lines);
    if (watch->owes_answer)
        daemon_link_send_usage(supervisor);
    watch->owes_answer = false;
}

static void on_lines(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct supervisor *supervisor = CONTAINER_OF(watcher, struct supervisor, gpus.pipe);
    struct buffer *lines = &supervisor->gpus.lines;
    ssize_t size = read(watcher->fd, buffer_reserve(lines, READ_SIZE), READ_SIZE);
    if (size > 0)
        lines->size += (size_t)size;
    if (size == 0 || (size < 0 && errno != EINTR) || lines->size > MOST_BYTES)
        gpu_watch_stop(supervisor);
}

void gpu_watch_sample(struct supervisor *supervisor)
{
    struct gpu_watch *watch = &supervisor->gpus;
    int ends[2];
    if (ev_is_active(&watch->pipe) || !supervisor->tasks_running || !has_gpus(&supervisor->plan) ||
        pipe2(ends, O_CLOEXEC) < 0)
        return;
    FREED char *program = install_path(PATH_PROBE);
    struct user_process process = { .fds = { supervisor->null_fd, ends[1], supervisor->null_fd,
                                             -1 } };
    watch->probe = user_process_fork(&supervisor->plan, &process);
    if (watch->probe == 0) {
        user_process_unblock_signals();
        alarm(PROBE_SECONDS);
        execl(program, program, GPU_USE_OPTION, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    if (watch->probe < 0) {
        close(ends[0]);
        return;
    }
    children_add_helper(supervisor, watch->probe, false);
    ev_io_init(&watch->pipe, on_lines, ends[0], EV_READ);
    ev_io_start(supervisor->loop, &watch->pipe);
}

void gpu_watch_answer_with_sample(struct supervisor *supervisor)
{
    if (!supervisor->ended) {
        meter_sample(supervisor);
        gpu_watch_sample(supervisor);
    }
    supervisor->gpus.owes_answer = ev_is_active(&supervisor->gpus.pipe);
    if (!supervisor->gpus.owes_answer)
        daemon_link_send_usage(supervisor);
}
