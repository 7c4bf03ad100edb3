#include "nodes/daemon/commands.h"

#include "broker/runtime/log.h"
#include "nodes/daemon/admission.h"
#include "nodes/daemon/checks.h"
#include "nodes/daemon/held.h"
#include "nodes/daemon/news.h"
#include "nodes/daemon/reboot.h"
#include "nodes/daemon/registration.h"
#include "nodes/daemon/site.h"

static int check_batch(const struct daemon *node, const struct batch_start *start,
                       struct arena *arena, struct error *error)
{
    const struct credential *credential = credential_verify(
        start->grant, broker_signing_key(node->broker), start->command, arena, error);
    if (!credential)
        return -1;
    if (credential->purpose != PURPOSE_LAUNCH || credential->step->id != STEP_BATCH)
        return fail(error, ERROR_CODE_CREDENTIAL, "it is not for a batch script");
    if (!hash_matches(credential->script_hash, start->script))
        return fail(error, ERROR_CODE_CREDENTIAL, "it was issued for another script");
    const struct ledger_entry *earlier = ledger_find(node->ledger, credential->serial);
    if (earlier && earlier->unbegun) /* the fault is still the node's, so it may be requeued */
        return fail(error, ERROR_CODE_SYSTEM, "its supervisor could not be started earlier");
    return admission_check(node, credential, 0, error);
}

static void start_batch(struct daemon *node, const void *body)
{
    const struct batch_start *start = body;
    SCOPED_ARENA(arena);
    struct error error;
    struct work work = { .credential = credential_read(start->grant, &arena, &error),
                         .encoded_credential = start->grant->credential,
                         .command = start->command,
                         .script = start->script };
    if (!work.credential) {
        log_error("cannot start a batch script: %s", error.message);
        return;
    }
    /* Without settings it has yet to register, and then the controller sends this again. */
    if (!node->settings)
        return;
    /* Any other repeat is refused aloud, or its job would wait for a report that has been lost. */
    uint64_t serial = work.credential->serial;
    if (held_find(node, serial) ||
        (ledger_find(node->ledger, serial) && news_has_end_of(node, serial)))
        return;
    if (check_batch(node, start, &arena, &error) < 0)
        held_report_failure(node, work.credential, &error);
    else
        held_start(node, &work, &error);
}

static void start_session(struct daemon *node, const void *body)
{
    const struct session_start *start = body;
    SCOPED_ARENA(arena);
    struct error error;
    struct work work = { .credential =
                             credential_verify(start->grant, broker_signing_key(node->broker),
                                               start->command, &arena, &error),
                         .encoded_credential = start->grant->credential,
                         .command = start->command };
    if (!work.credential || admission_check(node, work.credential, 0, &error) < 0)
        log_error("cannot adopt a session: %s", error.message);
    else if (node->settings && work.credential->purpose == PURPOSE_ADOPT)
        held_start(node, &work, &error);
}

static bool in_scope(const struct ledger_entry *entry, const struct run_signal *signal)
{
    if (entry->job_serial != signal->job_serial || entry->is_copy)
        return false;
    switch (signal->scope) {
    case SIGNAL_SCOPE_STEPS:
        return !entry->is_batch;
    case SIGNAL_SCOPE_BATCH:
        return entry->is_batch;
    case SIGNAL_SCOPE_STEP:
        return entry->serial == signal->step;
    default:
        return true;
    }
}

static void signal_run(struct daemon *node, const void *body)
{
    const struct run_signal *signal = body;
    struct supervisor_signal order = { .signal = signal->signal,
                                       .tasks_only = signal->scope == SIGNAL_SCOPE_BATCH };
    for (struct held *held = node->held; held; held = held->hh.next)
        if (in_scope(&held->entry, signal))
            held_send(held, &supervisor_signal_type, &order);
}

static void retime_run(struct daemon *node, const void *body)
{
    const struct run_deadline *deadline = body;
    struct supervisor_deadline order = { .end_time = deadline->end_time,
                                         .clock_offset_us = node_clock_offset_us(node),
                                         .suspended = deadline->suspended };
    if (!node_has_noted(node, deadline->job_serial, LEDGER_STATE_STOPPED))
        node_note(node, &(struct ledger_entry){ .serial = deadline->job_serial,
                                                .state = LEDGER_STATE_RETIMED,
                                                .end_time = deadline->end_time,
                                                .suspended = deadline->suspended });
    for (struct held *held = node->held; held; held = held->hh.next)
        if (held->entry.job_serial == deadline->job_serial)
            held_send(held, &supervisor_deadline_type, &order);
}

static void stop_step(struct daemon *node, const void *body)
{
    const struct step_stop *stop = body;
    struct held *held = held_find(node, stop->step);
    if (held)
        held_send(held, &supervisor_stop_type,
                  &(struct supervisor_stop){ .cause = stop->cause, .abandoned = stop->abandoned });
    else if (!ledger_find(node->ledger, stop->step))
        node_note(node,
                  &(struct ledger_entry){ .serial = stop->step, .state = LEDGER_STATE_STOPPED });

    bool end_will_follow = held && held->entry.state == LEDGER_STATE_HELD;
    struct step_ended end = { .job_serial = stop->job_serial,
                              .step = stop->step,
                              .cause = stop->cause,
                              .end_time = node_now(node) };
    if (!end_will_follow)
        news_send(node, &step_ended_type, &end, NULL, NULL);
}

static void tell_step(struct daemon *node, uint64_t step, const struct wire_type *type,
                      const void *body)
{
    struct held *held = held_find(node, step);
    if (held)
        held_send(held, type, body);
}

static void pass_notice(struct daemon *node, const void *body)
{
    tell_step(node, ((const struct step_notice *)body)->step, &step_notice_type, body);
}

static void retime_step(struct daemon *node, const void *body)
{
    tell_step(node, ((const struct step_retime *)body)->step, &step_retime_type, body);
}

static void measure_step(struct daemon *node, const void *body)
{
    const struct step_measure *order = body;
    struct held *held = held_find(node, order->step);
    if (held && held->link)
        held_send(held, &step_measure_type, order);
    else
        news_send(node, &step_measured_type,
                  &(struct step_measured){ .job_serial = order->job_serial, .step = order->step },
                  NULL, NULL);
}

static void register_again(struct daemon *node, const void *body)
{
    registration_renew(node->registration);
}

static void reboot_host(struct daemon *node, const void *body)
{
    reboot_run(((const struct node_reboot *)body)->program);
}

static void shut_down(struct daemon *node, const void *body)
{
    log_info("stopping, as the controller says");
    ev_break(node->loop, EVBREAK_ALL);
}

#define COMMAND(name, function)                                    \
    {                                                              \
        &name##_type, offsetof(struct name, incarnation), function \
    }

static const struct command {
    const struct wire_type *type;
    size_t incarnation_at;
    void (*obey)(struct daemon *node, const void *body);
} commands[] = {
    COMMAND(batch_start, start_batch),   COMMAND(session_start, start_session),
    COMMAND(run_signal, signal_run),     COMMAND(run_deadline, retime_run),
    COMMAND(step_stop, stop_step),       COMMAND(run_stop, held_stop_run),
    COMMAND(run_prepare, site_prepare),  COMMAND(health_check, checks_run_health),
    COMMAND(step_notice, pass_notice),   COMMAND(step_retime, retime_step),
    COMMAND(step_measure, measure_step), COMMAND(node_recall, register_again),
    COMMAND(node_reboot, reboot_host),   COMMAND(node_shutdown, shut_down),
};

void commands_obey(void *context, const struct wire_type *type, const void *body)
{
    struct daemon *node = context;
    registration_count_command(node->registration);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        if (command->type != type)
            continue;
        uint64_t incarnation;
        memcpy(&incarnation, (const char *)body + command->incarnation_at, sizeof incarnation);
        if (incarnation == ledger_incarnation(node->ledger))
            command->obey(node, body);
        else
            log_warning("ignored %s for an earlier incarnation of this node", type->name);
        return;
    }
    log_warning("ignored %s, which is no command for a node", type->name);
}
