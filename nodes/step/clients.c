#include "nodes/step/clients.h"

#include "broker/local/link.h"
#include "nodes/step/children.h"
#include "nodes/step/input.h"
#include "nodes/step/mpi/mpi.h"
#include "nodes/step/output.h"
#include "nodes/step/terminal.h"

#include <signal.h>
#include <utlist.h>

enum { MAX_CLIENTS = 32, RECENT_OUTPUT_BYTES = 32 << 10 };

/* Even a tree that is new here may have been rebuilt on its way, and have lost controls. That is
 * rare, and most launches are over sooner than this, so they are spared the question. */
static const double late_rejoin_seconds = 0.25;

static void on_late_rejoin(struct ev_loop *loop, ev_timer *timer, int events);

static struct client *find(const struct supervisor *supervisor, uint64_t channel)
{
    struct client *client;
    DL_SEARCH_SCALAR(supervisor->clients, client, channel, channel);
    return client;
}

static struct client *add(struct supervisor *supervisor, uint64_t channel)
{
    struct client *client = xmalloc(sizeof *client);
    *client = (struct client){ .channel = channel,
                               .reports.window = report_window(supervisor->plan.step->node_count) };
    ev_init(&client->late_rejoin, on_late_rejoin);
    client->late_rejoin.data = supervisor;
    DL_APPEND(supervisor->clients, client);
    return client;
}

void clients_add_launcher(struct supervisor *supervisor)
{
    supervisor->launcher = add(supervisor, supervisor->plan.serial);
}

static void set_pace(struct supervisor *supervisor)
{
    output_pause(supervisor,
                 supervisor->launcher && report_queue_is_full(&supervisor->launcher->reports));
}

void clients_remove(struct supervisor *supervisor, struct client *client)
{
    if (client == supervisor->launcher)
        supervisor->launcher = NULL;
    DL_DELETE(supervisor->clients, client);
    ev_timer_stop(supervisor->loop, &client->late_rejoin);
    report_queue_release(&client->reports);
    free(client);
    set_pace(supervisor);
}

bool clients_any_connected(const struct supervisor *supervisor)
{
    const struct client *client;
    DL_SEARCH_SCALAR(supervisor->clients, client, connected, true);
    return client != NULL;
}

void clients_disconnect_all(struct supervisor *supervisor)
{
    for (struct client *client = supervisor->clients; client; client = client->next)
        client->connected = false;
}

static uint64_t controls_done(const struct supervisor *supervisor, const struct client *client)
{
    uint64_t waiting = input_first_waiting(supervisor, client->channel);
    return waiting ? waiting - 1 : client->controls_taken;
}

static void transmit(struct supervisor *supervisor, struct client *client,
                     struct step_report *report)
{
    SCOPED_BUFFER(encoded);
    report->node = client->node;
    report->controls_done = client->controls_reported = controls_done(supervisor, client);
    wire_encode(&step_report_type, report, &encoded);
    link_send(supervisor->daemon, &supervisor_report_type,
              &(struct supervisor_report){ .channel = client->channel,
                                           .report = buffer_bytes(&encoded) });
}

static void on_late_rejoin(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct supervisor *supervisor = timer->data;
    struct client *client = CONTAINER_OF(timer, struct client, late_rejoin);
    if (client->connected && !supervisor->ended)
        transmit(supervisor, client, &(struct step_report){ .kind = REPORT_KIND_REJOINED });
}

static void flush(struct supervisor *supervisor, struct client *client)
{
    struct step_report report;
    while (client->connected && report_queue_next(&client->reports, &report))
        transmit(supervisor, client, &report);
}

static bool is_output(const struct step_report *report)
{
    return report->kind == REPORT_KIND_OUTPUT || report->kind == REPORT_KIND_ERROR;
}

static void admit_to_missed_output(const struct supervisor *supervisor, struct client *client)
{
    FREED char *text =
        xasprintf("%s: skipped %ju bytes of output, which came faster than they were read here",
                  supervisor->plan.launch.node_name, (uintmax_t)client->bytes_missed);
    report_queue_add(&client->reports,
                     &(struct step_report){ .kind = REPORT_KIND_NOTICE, .text = text });
    client->bytes_missed = 0;
}

static void offer(struct supervisor *supervisor, struct client *client,
                  const struct step_report *report)
{
    if (client != supervisor->launcher && is_output(report) &&
        report_queue_is_full(&client->reports)) {
        client->bytes_missed += report->data.size;
        return;
    }
    if (client->bytes_missed > 0)
        admit_to_missed_output(supervisor, client);
    bool packs = client == supervisor->launcher && is_output(report) &&
                 supervisor->plan.command.packs_output;
    struct step_report queued = packs ? packer_pack(&supervisor->packer, report) : *report;
    report_queue_add(&client->reports, &queued);
    flush(supervisor, client);
}

static void remember_output(struct supervisor *supervisor, const struct step_report *report)
{
    struct step_report tail = *report;
    if (tail.data.size > RECENT_OUTPUT_BYTES / 2) {
        const uint8_t *end = tail.data.data + tail.data.size;
        const uint8_t *newline =
            memchr(end - RECENT_OUTPUT_BYTES / 2, '\n', RECENT_OUTPUT_BYTES / 2);
        tail.data = newline ? bytes_of(newline + 1, (size_t)(end - newline - 1)) : bytes_of(end, 0);
        report_queue_trim(&supervisor->recent_output, 0);
    }
    if (tail.data.size > 0)
        report_queue_add(&supervisor->recent_output, &tail);
    report_queue_trim(&supervisor->recent_output, RECENT_OUTPUT_BYTES);
}

void clients_report(struct supervisor *supervisor, const struct step_report *report)
{
    if (is_output(report))
        remember_output(supervisor, report);
    for (struct client *client = supervisor->clients; client; client = client->next)
        offer(supervisor, client, report);
    set_pace(supervisor);
}

void clients_report_to_launcher(struct supervisor *supervisor, const struct step_report *report)
{
    if (supervisor->launcher)
        offer(supervisor, supervisor->launcher, report);
    set_pace(supervisor);
}

static struct step_report exit_report(const struct task *task)
{
    return (struct step_report){ .kind = REPORT_KIND_TASK_EXIT,
                                 .task = task->supervisor->plan.ranks[task->index],
                                 .wait_status = task->wait_status,
                                 .cause = task->cause };
}

static struct step_report finished_report(const struct supervisor *supervisor)
{
    return (struct step_report){
        .kind = REPORT_KIND_FINISHED,
        .cause = supervisor->end.cause,
        .text = supervisor->plan.kind == PLAN_COPY ? supervisor->end.detail : NULL,
    };
}

void clients_report_exit(const struct task *task)
{
    struct step_report report = exit_report(task);
    clients_report(task->supervisor, &report);
}

void clients_report_finished(struct supervisor *supervisor)
{
    struct step_report report = finished_report(supervisor);
    clients_report(supervisor, &report);
}

void clients_report_progress(struct supervisor *supervisor)
{
    for (struct client *client = supervisor->clients; client; client = client->next)
        if (client->connected && controls_done(supervisor, client) > client->controls_reported)
            transmit(supervisor, client, &(struct step_report){ .kind = REPORT_KIND_PROGRESS });
}

static bool make_room(struct supervisor *supervisor)
{
    struct client *absent = NULL;
    size_t count = 0;
    for (struct client *client = supervisor->clients; client; client = client->next, count++)
        if (!absent && !client->connected && client != supervisor->launcher)
            absent = client;
    if (count >= MAX_CLIENTS && absent)
        clients_remove(supervisor, absent);
    return count < MAX_CLIENTS || absent;
}

static struct client *attach(struct supervisor *supervisor, uint64_t channel)
{
    struct client *client = add(supervisor, channel);
    struct step_report report;
    report_queue_copy(&supervisor->recent_output, &client->reports);
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        report = exit_report(&supervisor->tasks[i]);
        if (supervisor->tasks[i].exited)
            report_queue_add(&client->reports, &report);
    }
    report = finished_report(supervisor);
    if (supervisor->ended)
        report_queue_add(&client->reports, &report);
    return client;
}

void clients_open(struct supervisor *supervisor, const struct supervisor_open *open)
{
    struct client *client = find(supervisor, open->channel);
    if (!client && open->may_join && make_room(supervisor))
        client = attach(supervisor, open->channel);
    if (!client) {
        struct error error;
        if (open->may_join)
            error_set(&error, ERROR_CODE_OVERLOADED, "%d clients follow this step; end one first",
                      MAX_CLIENTS);
        else
            error_set(&error, ERROR_CODE_CREDENTIAL, "it has expired, or has been used already");
        transmit(supervisor, &(struct client){ .channel = open->channel, .node = open->node },
                 &(struct step_report){ .kind = REPORT_KIND_REFUSED, .text = error.message });
        return;
    }
    client->node = open->node;
    client->connected = true;
    ev_timer_stop(supervisor->loop, &client->late_rejoin);
    if (open->repaired) {
        transmit(supervisor, client, &(struct step_report){ .kind = REPORT_KIND_REJOINED });
    } else {
        ev_timer_set(&client->late_rejoin, late_rejoin_seconds, 0);
        ev_timer_start(supervisor->loop, &client->late_rejoin);
    }
    report_queue_rewind(&client->reports);
    flush(supervisor, client);
}

void clients_close(struct supervisor *supervisor, const struct supervisor_close *close)
{
    struct client *client = find(supervisor, close->channel);
    if (!client)
        return;
    client->connected = false;
    if (close->finished && client == supervisor->launcher && supervisor->plan.kind == PLAN_COPY)
        supervisor_abandon(supervisor, END_CAUSE_CANCELLED);
    else if (close->finished)
        clients_remove(supervisor, client);
}

static void carry_out(struct supervisor *supervisor, struct client *client,
                      const struct step_control *control)
{
    switch (control->kind) {
    case CONTROL_KIND_INPUT:
        input_add(supervisor, client->channel, control);
        break;
    case CONTROL_KIND_END_INPUT:
        /* A client that only looks on must not close the input of the one that launched. */
        if (client == supervisor->launcher)
            input_end(supervisor);
        return; /* nearly every launch has one, and it is not worth a report */
    case CONTROL_KIND_SIGNAL:
        if (!supervisor->suspended || control->signal != SIGCONT) /* its cores are another's */
            children_signal(supervisor, &(int){ (int)control->signal }, 1);
        break;
    case CONTROL_KIND_RESIZE:
        terminal_resize(supervisor->terminal, control->rows, control->columns);
        break;
    case CONTROL_KIND_TERMINATE:
        supervisor_stop(supervisor, END_CAUSE_CANCELLED, control->signal == SIGKILL);
        break;
    case CONTROL_KIND_MPI:
        if (client == supervisor->launcher)
            mpi_take_control(supervisor, control->data);
        break;
    default:
        break;
    }
    clients_report_progress(supervisor);
}

void clients_control(struct supervisor *supervisor, const struct supervisor_control *message)
{
    struct client *client = find(supervisor, message->channel);
    SCOPED_ARENA(arena);
    struct step_control control;
    struct error ignored;
    if (!client ||
        wire_decode(&step_control_type, message->control, &arena, &control, &ignored) < 0)
        return;
    if (control.kind == CONTROL_KIND_ACKNOWLEDGE) {
        report_queue_acknowledge(&client->reports, control.sequence);
        flush(supervisor, client);
        set_pace(supervisor);
    } else if (control.sequence == client->controls_taken + 1 &&
               (control.kind != CONTROL_KIND_INPUT || input_has_room(supervisor))) {
        client->controls_taken++;
        carry_out(supervisor, client, &control);
    }
}
