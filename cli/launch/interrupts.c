/* What srun and sattach do with the signals that they get. */
#include "cli/launch/follower.h"

#include "schemas/values/signals.h"

#include <signal.h>

enum { IMPATIENT_SECONDS = 1 };

static void forward(struct follower *follower, int signal)
{
    channel_send(follower->channel,
                 (struct step_control){ .kind = CONTROL_KIND_SIGNAL, .signal = (uint32_t)signal });
}

static void leave(struct follower *follower, int signal)
{
    follower->result.wait_status =
        wait_status_highest(follower->result.wait_status, (uint32_t)signal);
    follower->result.interrupted = follower->abandoned = true;
}

static void end_tasks(struct follower *follower, int signal)
{
    follower->result.interrupted = true;
    follower_terminate(follower, signal);
}

static void on_interrupt(struct follower *follower)
{
    const struct step *step = follower->step;
    ev_tstamp now = ev_now(follower->session->loop), before = follower->last_interrupt;
    follower->last_interrupt = now;
    if (follower->terminating) {
        follower_terminate(follower, SIGKILL);
        leave(follower, SIGINT);
    } else if (follower->plan->interrupt == INTERRUPT_TERMINATES) {
        follower_say(follower, "forcing job termination");
        end_tasks(follower, SIGKILL);
    } else if (follower->plan->interrupt == INTERRUPT_FORWARDS) {
        forward(follower, SIGINT);
    } else if (now - before <= IMPATIENT_SECONDS) {
        follower_say(follower, "sending Ctrl-C to StepId=%u.%u", step->job_id, step->id);
        forward(follower, SIGINT);
        end_tasks(follower, SIGTERM);
    } else {
        follower_say(follower, "interrupt (one more within %d sec to abort)", IMPATIENT_SECONDS);
        follower_say(follower, "StepId=%u.%u: %u of %u tasks running", step->job_id, step->id,
                     step->task_count - follower->tasks_ended, step->task_count);
    }
}

static void resize(struct follower *follower)
{
    struct step_control control = { .kind = CONTROL_KIND_RESIZE };
    if (follower->plan->terminal && terminal_size(&control.rows, &control.columns))
        channel_send(follower->channel, control);
}

static void on_signal(void *context, int signal)
{
    struct follower *follower = context;
    bool means_stop = signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    /* With the tasks gone, all that is left to stop is the wait for a slow reader. */
    bool tasks_gone = follower->leaving || ev_is_active(&follower->grace);
    if (signal == SIGWINCH) {
        resize(follower);
    } else if (follower->plan->interrupt == INTERRUPT_LEAVES || (means_stop && tasks_gone)) {
        leave(follower, signal);
    } else if (signal == SIGINT) {
        on_interrupt(follower);
    } else if (signal == SIGTERM) {
        end_tasks(follower, SIGTERM);
    } else {
        forward(follower, signal);
        if (signal == SIGHUP)
            end_tasks(follower, SIGTERM);
    }
}

void interrupts_start(struct follower *follower)
{
    static const int signals[] = { SIGINT,  SIGTERM, SIGHUP,   SIGQUIT, SIGUSR1,
                                   SIGUSR2, SIGALRM, SIGWINCH, 0 };
    traps_start(&follower->traps, follower->session->loop, signals, on_signal, follower);
}
