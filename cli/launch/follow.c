#include "cli/launch/follower.h"

#include "broker/keys/credential.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_AFTER_SECONDS = 1,
    BROKEN_PIPE_SECONDS = 2,
    /* How long the nodes may be silent once the controller says that the step has ended: long
     * enough for a daemon to restart, unless a node is known to be lost or we were told to stop. */
    GRACE_SECONDS = 30,
    SHORT_GRACE_SECONDS = 3,
    SILENCE_TOLD_WITHIN_SECONDS = 15,
};

static const double GATHER_FAILURES_SECONDS = 0.1;

static void put(struct follower *follower, struct sink *sink, struct bytes data)
{
    if (!sink->is_broken && data.size > 0)
        writer_write(follower->writer, sink->stream.fd, sink->is_patient, data);
}

static void put_line(struct follower *follower, const char *speaker, const char *text)
{
    SCOPED_BUFFER(line);
    if (follower->error.stream.fd == STDERR_FILENO)
        labeller_end_line(&follower->error.labeller, &line);
    if (speaker)
        buffer_printf(&line, "%s: ", speaker);
    text_add_printable(&line, text);
    buffer_add_text(&line, follower->terminal.is_raw && isatty(STDERR_FILENO) ? "\r\n" : "\n");
    put(follower, &follower->messages, buffer_bytes(&line));
}

void follower_say(struct follower *follower, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (!(follower->plan->quiet || follower->silent) || text_after(buffer_text(&text), "error: "))
        put_line(follower, command_name, buffer_text(&text));
}

static const char *node_name(struct follower *follower, uint32_t node)
{
    struct error ignored;
    if (!follower->nodes.names && follower->step->placement)
        hostlist_expand(follower->step->placement->nodes, &follower->session->arena,
                        &follower->nodes, &ignored);
    return follower->nodes.names && node < follower->nodes.count ? follower->nodes.names[node]
                                                                 : "a node";
}

static void blame_node(void *context, uint32_t node, const char *text)
{
    struct follower *follower = context;
    if (!follower->silent)
        follower_say(follower, "error: %s: %s", node_name(follower, node), text);
}

static void tell_failures(struct follower *follower)
{
    ev_timer_stop(follower->session->loop, &follower->tell_failures);
    task_failures_tell(&follower->failures, blame_node, follower);
}

static void on_failures_gathered(struct ev_loop *loop, ev_timer *timer, int events)
{
    tell_failures(CONTAINER_OF(timer, struct follower, tell_failures));
}

static void note_status(struct follower *follower, uint32_t wait_status)
{
    follower->result.wait_status = wait_status_highest(follower->result.wait_status, wait_status);
}

static void note_trouble(struct follower *follower)
{
    note_status(follower, W_EXITCODE(1, 0));
}

void follower_terminate(struct follower *follower, int signal)
{
    if (follower->terminating && signal != SIGKILL)
        return;
    follower->terminating = true;
    channel_send(follower->channel, (struct step_control){ .kind = CONTROL_KIND_TERMINATE,
                                                           .signal = (uint32_t)signal });
}

static bool owns_tasks(const struct follower *follower)
{
    return follower->plan->interrupt != INTERRUPT_LEAVES;
}

static void end_the_rest(struct follower *follower)
{
    const struct step *step = follower->step;
    if (follower->terminating || follower->tasks_ended == step->task_count)
        return;
    tell_failures(follower);
    follower_say(follower, "Terminating StepId=%u.%u", step->job_id, step->id);
    follower_terminate(follower, SIGTERM);
}

static void on_stragglers(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct follower *follower = CONTAINER_OF(timer, struct follower, stragglers);
    if (!follower->terminating && follower->tasks_ended < follower->step->task_count)
        follower_say(follower, "First task exited %us ago", follower->plan->wait_seconds);
    end_the_rest(follower);
}

static void on_task_exit(struct follower *follower, const struct step_report *report)
{
    struct ev_loop *loop = follower->session->loop;
    if (follower->tasks_ended++ == 0 && follower->plan->wait_seconds)
        ev_timer_start(loop, &follower->stragglers);
    if (report->wait_status == 0)
        return;
    note_status(follower, report->wait_status);
    task_failures_add(&follower->failures,
                      (struct task_failure){ report->node, report->wait_status, report->task });
    if (!ev_is_active(&follower->tell_failures))
        ev_timer_again(loop, &follower->tell_failures);
    if (follower->plan->kill_on_bad_exit)
        end_the_rest(follower);
}

static void on_mpi_note(void *context, struct bytes note)
{
    struct follower *follower = context;
    channel_send(follower->channel,
                 (struct step_control){ .kind = CONTROL_KIND_MPI, .data = note });
}

static void on_mpi_abort(void *context, uint32_t node, uint32_t exit_code, const char *reason)
{
    struct follower *follower = context;
    if (follower->terminating)
        return;
    blame_node(follower, node, reason);
    note_trouble(follower);
    follower->abort_code = exit_code;
    follower_terminate(follower, SIGKILL);
}

static void on_node_done(struct follower *follower, const struct step_report *report)
{
    bool refused = report->kind == REPORT_KIND_REFUSED;
    bool broke = refused || report->cause == END_CAUSE_LAUNCH || report->cause == END_CAUSE_LOST;
    if (!text_is_empty(report->text))
        blame_node(follower, report->node, report->text);
    if (broke || !text_is_empty(report->text) || report->cause == END_CAUSE_NODE_FAIL)
        note_trouble(follower);
    if (refused)
        follower->result.finished = false;
    /* The other tasks would wait for ever for those that are not there. */
    if (broke && owns_tasks(follower) && !follower->step->no_kill)
        follower_terminate(follower, SIGTERM);
    exchange_take_node_end(follower->exchange, report->node);
}

static void show(struct follower *follower, struct sink *sink, const struct step_report *report)
{
    if (sink->stream.task != EVERY_TASK && sink->stream.task != report->task)
        return;
    if (!follower->plan->label) {
        put(follower, sink, report->data);
        return;
    }
    struct sink *shared = sink->stream.fd == follower->output.stream.fd ? &follower->output : sink;
    follower->scratch.size = 0;
    labeller_add(&shared->labeller, report->task, report->data, &follower->scratch);
    put(follower, sink, buffer_bytes(&follower->scratch));
}

static void extend_grace(struct follower *follower)
{
    if (ev_is_active(&follower->grace))
        ev_timer_again(follower->session->loop, &follower->grace);
}

static void on_report(void *context, const struct step_report *report)
{
    struct follower *follower = context;
    extend_grace(follower);
    if (report->kind == REPORT_KIND_OUTPUT)
        show(follower, &follower->output, report);
    else if (report->kind == REPORT_KIND_ERROR)
        show(follower, &follower->error, report);
    else if (report->kind == REPORT_KIND_NOTICE && report->text && !follower->silent)
        put_line(follower, NULL, report->text);
    else if (report->kind == REPORT_KIND_TASK_EXIT)
        on_task_exit(follower, report);
    else if (report->kind == REPORT_KIND_MPI)
        exchange_take(follower->exchange, report->node, report->data);
    else if (report->kind == REPORT_KIND_FINISHED || report->kind == REPORT_KIND_REFUSED)
        on_node_done(follower, report);
}

static void on_wants_ack(void *context, uint32_t node, uint64_t sequence)
{
    writer_mark(((struct follower *)context)->writer, node, sequence);
}

static void on_written(void *context, uint32_t node, uint64_t sequence)
{
    struct follower *follower = context;
    extend_grace(follower);
    channel_acknowledge(follower->channel, node, sequence);
}

static bool on_silence(void *context, const struct step_report *notice)
{
    struct follower *follower = context;
    ev_tstamp now = ev_now(follower->session->loop);
    if (follower->result.interrupted || notice->cause != END_CAUSE_LAUNCH)
        return follower->result.interrupted;
    if (now - follower->unreached_until < SILENCE_TOLD_WITHIN_SECONDS)
        follower->unreached_until = now;
    if (!follower->has_told_of_silence) {
        follower->has_told_of_silence = true;
        follower_say(follower,
                     "waiting for %s: %s; does that name resolve there, and is the port open? "
                     "sluice doctor tries every node",
                     node_name(follower, notice->node), notice->text);
    }
    /* A node that has been out of reach all along can no longer start its tasks. */
    return follower->unreached_until == now && now - follower->began > CREDENTIAL_LIFE_SECONDS;
}

static void on_room(void *context)
{
    feeder_resume(&((struct follower *)context)->feeder);
}

static void on_tree_failed(void *context, const struct error *error)
{
    struct follower *follower = context;
    follower_say(follower, "error: cannot reach the nodes: %s", error->message);
    note_trouble(follower);
    follower->leaving = true;
}

static bool break_sink(struct sink *sink, int fd)
{
    bool is_news = sink->stream.fd == fd && !sink->is_broken;
    sink->is_broken |= is_news;
    return is_news;
}

static void on_write_failed(void *context, int fd, int error_number)
{
    struct follower *follower = context;
    break_sink(&follower->messages, fd);
    bool lost_output = break_sink(&follower->output, fd);
    if (!break_sink(&follower->error, fd) && !lost_output)
        return;
    if (error_number != EPIPE) {
        follower_say(follower, "error: cannot write the tasks' output, so it is being lost: %s",
                     strerror(error_number));
        note_trouble(follower);
        return;
    }
    /* The reader has all that it wants, as in `srun yes | head`: end quietly, like any program. */
    follower->silent = true;
    note_status(follower, SIGPIPE);
    follower->leaving |= !owns_tasks(follower);
    if (follower->leaving)
        return;
    channel_send(follower->channel,
                 (struct step_control){ .kind = CONTROL_KIND_SIGNAL, .signal = SIGPIPE });
    follower->stragglers.repeat = BROKEN_PIPE_SECONDS; /* for tasks that ignore the signal */
    ev_timer_again(follower->session->loop, &follower->stragglers);
}

static void on_grace_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct follower *follower = CONTAINER_OF(timer, struct follower, grace);
    if (!writer_is_idle(follower->writer)) {
        /* It is our reader who holds things up, and we wait for it unless we were told to stop. */
        if (follower->result.interrupted) {
            note_status(follower, SIGTERM);
            follower->abandoned = true;
        }
        return;
    }
    for (uint32_t node = 0; node < follower->step->node_count; node++)
        if (!channel_node_is_done(follower->channel, node))
            blame_node(follower, node,
                       "Node failure: the step has ended, and no word came from it");
    note_trouble(follower);
    follower->leaving = true;
    ev_timer_stop(loop, timer);
}

static void on_step_ended(void *context, const struct job_outcome *outcome)
{
    struct follower *follower = context;
    const struct job *job = outcome ? outcome->job : NULL;
    bool lost_node = job && (job->failed_node || job->state == JOB_STATE_NODE_FAIL);
    follower->lost_node |= lost_node;
    if (follower->pieces_ended++ < follower->plan->other_count) {
        if (lost_node && !follower->step->no_kill)
            follower_terminate(follower, SIGTERM);
        return;
    }
    follower->grace.repeat =
        follower->lost_node || follower->result.interrupted ? SHORT_GRACE_SECONDS : GRACE_SECONDS;
    ev_timer_again(follower->session->loop, &follower->grace);
}

static struct sink sink_for(struct follow_stream stream, const struct step *step)
{
    return (struct sink){ .stream = stream,
                          .is_patient = writer_is_patient(stream.fd),
                          .labeller = labeller_for(step->task_count) };
}

static void start(struct follower *follower)
{
    static const struct channel_handlers from_channel = { on_report, on_wants_ack, on_silence,
                                                          on_room, on_tree_failed };
    static const struct writer_handlers from_writer = { on_written, on_write_failed };
    static const struct exchange_handlers from_exchange = { on_mpi_note, on_mpi_abort };
    const struct follow_plan *plan = follower->plan;
    struct ev_loop *loop = follower->session->loop;
    follower->output = sink_for(plan->output, follower->step);
    follower->error = sink_for(plan->error, follower->step);
    follower->messages = sink_for((struct follow_stream){ .fd = STDERR_FILENO }, follower->step);
    follower->writer = writer_new(loop, &from_writer, follower);
    follower->exchange = exchange_new(follower->step->node_count, &from_exchange, follower);
    ev_timer_init(&follower->tell_failures, on_failures_gathered, 0, GATHER_FAILURES_SECONDS);
    ev_timer_init(&follower->stragglers, on_stragglers, plan->wait_seconds, 0);
    ev_timer_init(&follower->grace, on_grace_over, 0, 0);
    /* Last in a turn, so that after Ctrl-Z we read what has come before we give up. */
    ev_set_priority(&follower->grace, EV_MINPRI);
    follower->began = follower->unreached_until = ev_time();
    interrupts_start(follower);
    if (plan->terminal)
        terminal_make_raw(&follower->terminal);
    follower->channel = channel_open(
        follower->session, &(struct tree_plan){ plan->grant, plan->credential, plan->command },
        plan->others, plan->other_count, &from_channel, follower);
    if (plan->input >= 0)
        feeder_start(&follower->feeder, loop, follower->channel, plan->input, plan->input_chunk);
}

static void end_line(struct follower *follower, struct sink *sink)
{
    follower->scratch.size = 0;
    labeller_end_line(&sink->labeller, &follower->scratch);
    put(follower, sink, buffer_bytes(&follower->scratch));
}

static void drain(struct follower *follower)
{
    struct ev_loop *loop = follower->session->loop;
    follower->leaving = true;
    feeder_stop(&follower->feeder);
    ev_timer_stop(loop, &follower->stragglers);
    follower->grace.repeat = follower->result.interrupted ? SHORT_GRACE_SECONDS : 0;
    ev_timer_again(loop, &follower->grace);
    end_line(follower, &follower->output);
    end_line(follower, &follower->error);
    tell_failures(follower);
    /* A terminal that hangs up, or the closed input that nohup leaves, is just the end of input. */
    int lost_input = follower->feeder.error_number;
    if (lost_input && lost_input != EBADF && !follower->feeder.is_terminal) {
        follower_say(follower, "error: cannot read the input: %s", strerror(lost_input));
        note_trouble(follower);
    }
    while (!follower->abandoned && !writer_is_idle(follower->writer))
        ev_run(loop, EVRUN_ONCE);
    ev_timer_stop(loop, &follower->grace);
    tell_failures(follower);
}

const struct step *followed_step(const struct follow_plan *plan)
{
    return plan->other_count ? plan->credential->whole : plan->credential->step;
}

static struct watch *watch_end(struct follower *follower, const struct credential *credential)
{
    struct job_await ending = {
        .job_id = credential->job->id,
        .until = JOB_MILESTONE_ENDED,
        .step = credential->purpose == PURPOSE_COPY ? 0 : credential->step->serial,
    };
    return session_watch(follower->session, &ending, WATCH_AFTER_SECONDS, on_step_ended, follower);
}

struct follow_result follow(struct session *session, const struct follow_plan *plan)
{
    struct follower follower = {
        .session = session, .plan = plan, .step = followed_step(plan), .result.finished = true
    };
    sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    start(&follower);
    struct watch **watches = ARENA_NEW(&session->arena, struct watch *, plan->other_count + 1);
    for (size_t i = 0; i <= plan->other_count; i++)
        watches[i] = watch_end(&follower, i ? plan->others[i - 1].credential : plan->credential);
    while (!channel_is_done(follower.channel) && !follower.leaving && !follower.abandoned)
        ev_run(session->loop, EVRUN_ONCE);
    for (size_t i = 0; i <= plan->other_count; i++)
        watch_stop(watches[i]);
    drain(&follower);

    follower.result.finished &= channel_is_done(follower.channel);
    if (follower.abort_code) /* it says more than the deaths of the ranks that we killed */
        follower.result.wait_status = W_EXITCODE(follower.abort_code, 0);
    channel_leave(follower.channel);
    exchange_destroy(follower.exchange);
    writer_destroy(follower.writer);
    terminal_restore(&follower.terminal);
    traps_stop(&follower.traps);
    buffer_release(&follower.scratch);
    signal(SIGPIPE, on_broken_pipe);
    return follower.result;
}
