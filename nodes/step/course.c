#include "nodes/step/course.h"

#include "broker/runtime/clock.h"
#include "nodes/step/children.h"
#include "nodes/step/tasks.h"
#include "schemas/base/text.h"

#include <signal.h>

void course_set_limit(struct supervisor *supervisor, uint32_t minutes)
{
    supervisor->limit_minutes = minutes == INFINITE32 ? 0 : minutes;
    ev_timer_stop(supervisor->loop, &supervisor->step_limit);
    if (!supervisor->limit_minutes || supervisor->suspended || supervisor->ended)
        return;
    double used = (double)(clock_monotonic_us() - supervisor->began_us) / MICROSECONDS_PER_SECOND;
    ev_timer_set(&supervisor->step_limit, minutes * 60.0 - used, 0);
    ev_timer_start(supervisor->loop, &supervisor->step_limit);
}

/* The second look finds what was forked during the first. */
static void stop_processes(struct supervisor *supervisor)
{
    for (int look = 0; look < 2; look++)
        children_signal(supervisor, &(int){ SIGSTOP }, 1);
}

void course_set_suspended(struct supervisor *supervisor, bool suspended)
{
    if (suspended == supervisor->suspended || supervisor->stopping ||
        supervisor->plan.kind == PLAN_COPY)
        return;
    supervisor->suspended = suspended;
    if (suspended) {
        supervisor->suspended_us = clock_monotonic_us();
        stop_processes(supervisor);
    } else {
        supervisor->began_us += clock_monotonic_us() - supervisor->suspended_us;
        children_signal(supervisor, &(int){ SIGCONT }, 1);
    }
    course_set_limit(supervisor, supervisor->limit_minutes);
}

void course_tell_user(struct supervisor *supervisor, const char *text)
{
    if (!supervisor->tasks_running)
        return;
    SCOPED_BUFFER(line);
    buffer_add_text(&line, SLURM_ERROR_PREFIX);
    text_add_printable(&line, text);
    tasks_tell_user(supervisor, buffer_text(&line));
}
