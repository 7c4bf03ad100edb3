#include "nodes/step/daemon_link.h"

#include "broker/local/link.h"
#include "broker/runtime/log.h"
#include "nodes/processes/spool_files.h"
#include "nodes/step/children.h"
#include "nodes/step/clients.h"
#include "nodes/step/course.h"
#include "schemas/base/file.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SPOOL_CHECK_SECONDS = 2 };

static void obey_stop(struct supervisor *supervisor, const struct supervisor_stop *stop)
{
    supervisor->run_over |= stop->run_over;
    if (stop->abandoned)
        supervisor_abandon(supervisor, stop->cause);
    else
        supervisor_stop(supervisor, stop->cause, false);
}

static void obey_signal(struct supervisor *supervisor, const struct supervisor_signal *order)
{
    int signal = (int)order->signal;
    if (order->tasks_only)
        children_signal_tasks_only(supervisor, signal);
    else
        children_signal(supervisor, &signal, 1);
}

static void obey_deadline(struct supervisor *supervisor, const struct supervisor_deadline *deadline)
{
    supervisor->clock_offset_us = deadline->clock_offset_us;
    supervisor_set_run_end(supervisor, deadline->end_time);
    course_set_suspended(supervisor, deadline->suspended);
}

static void on_message(void *owner, const struct message *message)
{
    struct supervisor *supervisor = owner;
    SCOPED_ARENA(arena);
    struct error error;
    const void *body = message_decode(message, &arena, &error);
    if (!body)
        log_error("job %u: from the node daemon: %s", supervisor->plan.job->id, error.message);
    else if (message->type == &supervisor_control_type)
        clients_control(supervisor, body);
    else if (message->type == &supervisor_open_type)
        clients_open(supervisor, body);
    else if (message->type == &supervisor_close_type)
        clients_close(supervisor, body);
    else if (message->type == &supervisor_stop_type)
        obey_stop(supervisor, body);
    else if (message->type == &supervisor_signal_type)
        obey_signal(supervisor, body);
    else if (message->type == &supervisor_deadline_type)
        obey_deadline(supervisor, body);
    else if (message->type == &step_retime_type)
        course_set_limit(supervisor, ((const struct step_retime *)body)->time_limit);
    else if (message->type == &step_notice_type)
        course_tell_user(supervisor, ((const struct step_notice *)body)->text);
    else if (message->type == &step_measure_type)
        gpu_watch_answer_with_sample(supervisor);
    else if (message->type == &supervisor_release_type)
        supervisor->released = true;
    supervisor_consider_leaving(supervisor);
}

static void disconnect(struct supervisor *supervisor)
{
    link_destroy(&supervisor->daemon);
    clients_disconnect_all(supervisor);
}

static void on_closed(void *owner, const struct error *error)
{
    struct supervisor *supervisor = owner;
    disconnect(supervisor);
    ev_timer_again(supervisor->loop, &supervisor->spool_check);
    supervisor_consider_leaving(supervisor);
}

static void connect_to(struct supervisor *supervisor, int fd, bool is_first)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    supervisor->daemon = link_new(supervisor->loop, fd, LINK_SERVER, &handlers, supervisor);
    if (is_first)
        link_skip_handshake(supervisor->daemon);
    ev_timer_stop(supervisor->loop, &supervisor->spool_check);
    unkillable_report(supervisor);
    if (supervisor->ended)
        daemon_link_send_end(supervisor);
}

static bool is_own_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct supervisor *supervisor = CONTAINER_OF(watcher, struct supervisor, listener);
    int fd = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 || !is_own_user(fd)) {
        close_fd(&fd);
        return;
    }
    disconnect(supervisor);
    connect_to(supervisor, fd, false);
    supervisor_consider_leaving(supervisor);
}

static void on_spool_check(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, spool_check);
    if (access(spool_name(supervisor->plan.serial, SPOOL_SOCKET).text, F_OK) < 0 &&
        errno == ENOENT) {
        log_error("job %u: ending its step, which no daemon can find now that it is gone from the "
                  "spool %s",
                  supervisor->plan.job->id, supervisor->plan.launch.spool);
        ev_timer_stop(loop, timer);
        supervisor->released = true;
        supervisor_abandon(supervisor, END_CAUSE_NODE_FAIL);
    }
    supervisor_consider_leaving(supervisor);
}

void daemon_link_start(struct supervisor *supervisor)
{
    ev_timer_init(&supervisor->spool_check, on_spool_check, 0, SPOOL_CHECK_SECONDS);
    ev_io_init(&supervisor->listener, on_connection, SUPERVISOR_LISTENER_FD, EV_READ);
    ev_io_start(supervisor->loop, &supervisor->listener);
    connect_to(supervisor, SUPERVISOR_LINK_FD, true);
}

void daemon_link_release(struct supervisor *supervisor)
{
    disconnect(supervisor);
}

void daemon_link_send_end(struct supervisor *supervisor)
{
    if (supervisor->daemon)
        link_send(supervisor->daemon, &step_ended_type, &supervisor->end);
}

void daemon_link_send_usage(struct supervisor *supervisor)
{
    if (supervisor->daemon)
        link_send(supervisor->daemon, &step_measured_type,
                  &(struct step_measured){
                      .job_serial = supervisor->plan.job->serial,
                      .step = supervisor->plan.serial,
                      .usage = meter_usage(supervisor),
                      .pids = supervisor->meter.pids,
                      .pids_count = supervisor->ended ? 0 : supervisor->meter.process_count });
}

bool daemon_link_leave_end(const struct supervisor *supervisor)
{
    SCOPED_BUFFER(encoded);
    struct error ignored;
    wire_encode(&step_ended_type, &supervisor->end, &encoded);
    return file_replace(spool_name(supervisor->plan.serial, SPOOL_END).text, buffer_bytes(&encoded),
                        0600, &ignored) == 0;
}
