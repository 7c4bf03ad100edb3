#include "nodes/step/supervisor.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "nodes/processes/spool_files.h"
#include "nodes/step/children.h"
#include "nodes/step/clients.h"
#include "nodes/step/course.h"
#include "nodes/step/daemon_link.h"
#include "nodes/step/input.h"
#include "nodes/step/namesake.h"
#include "nodes/step/output.h"
#include "nodes/step/plugins.h"
#include "nodes/step/tasks.h"
#include "schemas/values/timestamp.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* The controller ends a run at its limit, unless it is away. */
    RUN_LIMIT_GRACE_SECONDS = 5,
    /* For epilogs and the like, once the tasks have been killed. */
    HELPER_WAIT_SECONDS = 30,
    /* How long output is kept for a client whose tree is down: in a run that goes on, for longer
     * than any client tries to rebuild one. */
    CLIENT_WAIT_SECONDS = 2 * MAX_TTL_MS / 1000,
    SHORT_CLIENT_WAIT_SECONDS = 10,
    /* poll costs no system call to set up, and epoll none for each idle descriptor. */
    MAX_TASKS_FOR_POLL = 32,
};

static double controller_now(const struct supervisor *supervisor)
{
    return (double)(clock_monotonic_us() + supervisor->clock_offset_us) / MICROSECONDS_PER_SECOND;
}

static void start_timer(struct supervisor *supervisor, ev_timer *timer, double seconds)
{
    ev_timer_stop(supervisor->loop, timer);
    ev_timer_set(timer, seconds, 0);
    ev_timer_start(supervisor->loop, timer);
}

static void on_client_wait(struct ev_loop *loop, ev_timer *timer, int events)
{
    supervisor_abandon(timer->data, END_CAUSE_CANCELLED);
}

/* How long to wait for the launcher to come back; zero is for ever. While the daemon is away it
 * cannot come, and while the step runs the controller deals with its loss. */
static double patience(const struct supervisor *supervisor)
{
    if (!supervisor->launcher || supervisor->launcher->connected)
        return 0;
    if (supervisor->plan.kind == PLAN_COPY || (supervisor->ended && supervisor->run_over))
        return SHORT_CLIENT_WAIT_SECONDS;
    return supervisor->ended && supervisor->daemon ? CLIENT_WAIT_SECONDS : 0;
}

void supervisor_consider_leaving(struct supervisor *supervisor)
{
    double seconds = patience(supervisor);
    if (supervisor->client_wait.repeat != seconds) {
        supervisor->client_wait.repeat = seconds;
        ev_timer_again(supervisor->loop, &supervisor->client_wait);
    }
    if (!supervisor->ended || supervisor->launcher || clients_any_connected(supervisor))
        return;
    if (supervisor->released || (!supervisor->daemon && daemon_link_leave_end(supervisor)))
        ev_break(supervisor->loop, EVBREAK_ALL);
}

void supervisor_note_failure(struct supervisor *supervisor, const struct error *error)
{
    if (supervisor->failure.code != ERROR_CODE_NONE)
        return;
    supervisor->failure = *error;
    supervisor->end.detail = supervisor->failure.message;
    if (supervisor->plan.kind == PLAN_COPY)
        return;
    if (supervisor->end.cause == END_CAUSE_NONE)
        supervisor->end.cause = END_CAUSE_LAUNCH;
    log_error("job %u: %s", supervisor->plan.job->id, error->message);
    FREED char *text =
        xasprintf(SLURM_ERROR_PREFIX "%s: %s", supervisor->plan.launch.node_name, error->message);
    clients_report(supervisor, &(struct step_report){ .kind = REPORT_KIND_NOTICE, .text = text });
}

static void end_step(struct supervisor *supervisor)
{
    ev_timer *timers[] = { &supervisor->step_limit, &supervisor->run_limit, &supervisor->kill_wait,
                           &supervisor->helper_wait };
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        ev_timer_stop(supervisor->loop, timers[i]);
    memory_watch_stop(supervisor);
    unkillable_forget(supervisor);
    plugins_end_step();
    confinement_end(&supervisor->confinement);
    supervisor->ended = true;
    supervisor->end.usage = meter_usage(supervisor);
    supervisor->end.end_time = (int64_t)controller_now(supervisor);
    daemon_link_send_end(supervisor);
    tasks_finish(supervisor);
    clients_report_finished(supervisor);
    supervisor_consider_leaving(supervisor);
}

void supervisor_reap(struct supervisor *supervisor)
{
    if (supervisor->ended || supervisor->session.is_open)
        return;
    bool has_children = children_reap(supervisor);
    if (supervisor->tasks_running == 0)
        gpu_watch_stop(supervisor);
    if (!has_children)
        end_step(supervisor);
    else if (supervisor->tasks_running == 0 && !children_have_epilog(supervisor))
        children_kill(supervisor, false); /* each death brings us back here */
}

static void on_helper_wait(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct supervisor *supervisor = timer->data;
    log_warning("job %u: processes are left %d s after SIGKILL; its step ends when they do",
                supervisor->plan.job->id, HELPER_WAIT_SECONDS);
    children_kill(supervisor, true);
}

static void kill_tasks(struct supervisor *supervisor)
{
    ev_timer_stop(supervisor->loop, &supervisor->kill_wait);
    children_kill(supervisor, false);
    session_sweep(supervisor);
    if (!ev_is_active(&supervisor->helper_wait))
        start_timer(supervisor, &supervisor->helper_wait, HELPER_WAIT_SECONDS);
}

static void on_kill_wait(struct ev_loop *loop, ev_timer *timer, int events)
{
    kill_tasks(timer->data);
}

static void announce_stop(struct supervisor *supervisor, enum end_cause cause)
{
    const struct plan *plan = &supervisor->plan;
    SCOPED_BUFFER(line);
    buffer_add_text(&line, SLURM_ERROR_PREFIX "*** ");
    if (plan->kind == PLAN_BATCH)
        buffer_printf(&line, "JOB %u", plan->job->id);
    else
        buffer_printf(&line, "STEP %u.%u", plan->job->id, plan->step->id);
    buffer_printf(&line, " ON %s CANCELLED AT ", plan->launch.node_name);
    timestamp_format_standard((int64_t)controller_now(supervisor), &line);
    if (cause == END_CAUSE_TIME_LIMIT)
        buffer_add_text(&line, " DUE TO TIME LIMIT");
    else if (cause == END_CAUSE_NODE_FAIL)
        buffer_add_text(&line, " DUE TO NODE FAILURE");
    else if (cause == END_CAUSE_REQUEUED)
        buffer_add_text(&line, " DUE TO JOB REQUEUE");
    else if (cause == END_CAUSE_PREEMPTED)
        buffer_add_text(&line, " DUE TO PREEMPTION");
    buffer_add_text(&line, " ***");
    tasks_tell_user(supervisor, buffer_text(&line));
}

void supervisor_stop(struct supervisor *supervisor, enum end_cause cause, bool at_once)
{
    supervisor_reap(supervisor);
    if (supervisor->ended)
        return;
    bool is_first = !supervisor->stopping;
    supervisor->stopping = true;
    if (is_first && supervisor->tasks_running > 0) {
        if (supervisor->end.cause == END_CAUSE_NONE)
            supervisor->end.cause = cause;
        /* One line for the whole step is enough. */
        if (supervisor->plan.launch.node == 0)
            announce_stop(supervisor, cause);
    }

    if (supervisor->plan.kind == PLAN_COPY) {
        input_close(&supervisor->tasks[0]); /* so that it removes the part that it has written */
        start_timer(supervisor, &supervisor->kill_wait, HELPER_WAIT_SECONDS);
    } else if (at_once) {
        kill_tasks(supervisor);
    } else if (is_first) {
        children_signal(supervisor, (const int[]){ SIGCONT, SIGTERM }, 2);
        start_timer(supervisor, &supervisor->kill_wait,
                    supervisor->plan.launch.settings->kill_wait);
    }
}

void supervisor_abandon(struct supervisor *supervisor, enum end_cause cause)
{
    if (supervisor->launcher)
        clients_remove(supervisor, supervisor->launcher);
    supervisor_stop(supervisor, cause, true);
    supervisor_consider_leaving(supervisor);
}

static void on_time_limit(struct ev_loop *loop, ev_timer *timer, int events)
{
    supervisor_stop(timer->data, END_CAUSE_TIME_LIMIT, false);
}

void supervisor_set_run_end(struct supervisor *supervisor, int64_t end_time)
{
    ev_timer_stop(supervisor->loop, &supervisor->run_limit);
    if (end_time != 0 && !supervisor->ended)
        start_timer(supervisor, &supervisor->run_limit,
                    (double)end_time + RUN_LIMIT_GRACE_SECONDS - controller_now(supervisor));
}

static void on_signals(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct signalfd_siginfo signal; /* if more are waiting, the loop calls again */
    if (read(watcher->fd, &signal, sizeof signal) == sizeof signal && signal.ssi_signo == SIGTERM)
        supervisor_stop(watcher->data, END_CAUSE_CANCELLED, false);
    else
        supervisor_reap(watcher->data);
}

/* The supervisor is born with every signal blocked, and so has no handler for a child to undo. */
static int take_charge(struct supervisor *supervisor, struct error *error)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    int fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    ev_io_init(&supervisor->signals, on_signals, fd, EV_READ);
    supervisor->signals.data = supervisor;
    supervisor->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (fd < 0 || supervisor->null_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return fail_errno(error, "cannot set up a supervisor");
    if (chmod(spool_name(supervisor->plan.serial, SPOOL_SOCKET).text, SOCKET_MODE_TAKEN) < 0)
        return fail_errno(error, "cannot write to the spool %s", supervisor->plan.launch.spool);
    ev_io_start(supervisor->loop, &supervisor->signals);
    return 0;
}

static void prepare_timers(struct supervisor *supervisor)
{
    const struct {
        ev_timer *timer;
        void (*callback)(struct ev_loop *loop, ev_timer *timer, int events);
    } timers[] = {
        { &supervisor->step_limit, on_time_limit },   { &supervisor->run_limit, on_time_limit },
        { &supervisor->kill_wait, on_kill_wait },     { &supervisor->helper_wait, on_helper_wait },
        { &supervisor->client_wait, on_client_wait },
    };
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        ev_timer_init(timers[i].timer, timers[i].callback, 0, 0);
        timers[i].timer->data = supervisor;
    }
    const struct plan *plan = &supervisor->plan;
    supervisor->began_us = clock_monotonic_us();
    course_set_limit(supervisor, plan->kind == PLAN_STEP ? plan->step->time_limit : 0);
    supervisor_set_run_end(supervisor, plan->launch.end_time);
}

static void release(struct supervisor *supervisor)
{
    daemon_link_release(supervisor);
    while (supervisor->clients)
        clients_remove(supervisor, supervisor->clients);
    report_queue_release(&supervisor->recent_output);
    tasks_release(supervisor);
    meter_finish(&supervisor->meter);
    free(supervisor->helpers);
    ev_loop_destroy(supervisor->loop);
}

bool supervisor_run(const struct plan *plan, const struct error *unreadable)
{
    unsigned backend = plan->task_count > MAX_TASKS_FOR_POLL ? EVBACKEND_EPOLL : EVBACKEND_POLL;
    struct supervisor supervisor = {
        .loop = ev_loop_new(backend | EVFLAG_NOENV | EVFLAG_NOTIMERFD),
        .plan = *plan,
        .clock_offset_us = plan->launch.clock_offset_us,
        .end = { .job_serial = plan->job->serial, .step = plan->serial },
        .terminal = -1,
    };
    if (!supervisor.loop) {
        log_error("job %u: cannot start an event loop", plan->job->id);
        return false;
    }
    prepare_timers(&supervisor);
    memory_watch_start(&supervisor);
    tasks_prepare(&supervisor);
    if (plan->kind != PLAN_BATCH && plan->kind != PLAN_SESSION)
        clients_add_launcher(&supervisor);

    struct error error;
    if (unreadable)
        error = *unreadable;
    bool started =
        !unreadable && take_charge(&supervisor, &error) == 0 &&
        namesake_check(plan->identity, plan->launch.node_name, &error) == 0 &&
        confinement_begin(&supervisor.confinement, plan, &error) == 0 &&
        (plan->kind == PLAN_SESSION ? session_adopt : tasks_start)(&supervisor, &error) == 0;
    if (plan->kind == PLAN_SESSION)
        session_tell_keeper(&supervisor, started);
    daemon_link_start(&supervisor);
    if (!started) {
        supervisor_note_failure(&supervisor, &error);
        supervisor.end.wait_status = W_EXITCODE(EXIT_FAILURE, 0);
        tasks_fail_unstarted(&supervisor);
        supervisor_stop(&supervisor, END_CAUSE_LAUNCH, true);
    } else if (plan->task_count == 0) {
        supervisor_reap(&supervisor);
    }
    ev_run(supervisor.loop, 0);
    bool went_well = started && supervisor.released && supervisor.daemon;
    release(&supervisor);
    return went_well;
}
