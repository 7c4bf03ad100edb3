#include "nodes/daemon/held.h"

#include "broker/local/unix_socket.h"
#include "broker/runtime/log.h"
#include "broker/runtime/process_table.h"
#include "nodes/daemon/channels.h"
#include "nodes/daemon/containment.h"
#include "nodes/daemon/news.h"
#include "nodes/daemon/orphans.h"
#include "nodes/daemon/registration.h"
#include "nodes/daemon/site.h"
#include "nodes/daemon/spawn.h"
#include "nodes/daemon/spool.h"
#include "nodes/processes/host_cpus.h"
#include "nodes/processes/spool_files.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/job_times.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const double first_sweep_seconds = 0.01, longest_sweep_seconds = 5;

struct held *held_find(const struct daemon *node, uint64_t serial)
{
    struct held *held;
    HASH_FIND(hh, node->held, &serial, sizeof serial, held);
    return held;
}

bool held_has_supervisor(const struct daemon *node, pid_t pid)
{
    for (const struct held *held = node->held; held; held = held->hh.next)
        if (held->link && held->entry.supervisor == (uint32_t)pid)
            return true;
    return false;
}

const struct held_step *held_list(const struct daemon *node, struct arena *arena, size_t *count)
{
    struct held_step *steps = ARENA_NEW(arena, struct held_step, HASH_COUNT(node->held));
    *count = 0;
    for (const struct held *held = node->held; held; held = held->hh.next)
        if (held->entry.state == LEDGER_STATE_HELD && !held->entry.is_copy)
            steps[(*count)++] = (struct held_step){ .job_serial = held->entry.job_serial,
                                                    .serial = held->entry.serial };
    return steps;
}

const uint64_t *held_lingering(const struct daemon *node, struct arena *arena, size_t *count)
{
    uint64_t *runs = ARENA_NEW(arena, uint64_t, HASH_COUNT(node->held));
    *count = 0;
    for (const struct held *held = node->held; held; held = held->hh.next)
        if (held->entry.state == LEDGER_STATE_REPORTED && !held->run_stopping)
            runs[(*count)++] = held->entry.job_serial;
    return runs;
}

void held_send(struct held *held, const struct wire_type *type, const void *message)
{
    if (held->link)
        link_send(held->link, type, message);
}

static bool has_live_step(const struct daemon *node, uint64_t job_serial)
{
    for (const struct held *held = node->held; held; held = held->hh.next)
        if (held->entry.job_serial == job_serial && !held->ended)
            return true;
    return false;
}

static void confirm_stop(struct daemon *node, uint64_t job_serial)
{
    if (has_live_step(node, job_serial))
        return;
    containment_end_run(node, job_serial);
    site_confirm_stop(node, job_serial);
}

static void note_stop(struct daemon *node, const struct run_stop *stop)
{
    struct supervisor_stop order = { .cause = stop->cause,
                                     .abandoned = stop->abandoned,
                                     .run_over = true };
    site_note_stop(node, stop);
    for (struct held *held = node->held; held; held = held->hh.next) {
        if (held->entry.job_serial != stop->job_serial)
            continue;
        held->run_stopping = true;
        if (!held->entry.is_batch || !held->ended) /* a script has no client to wait for */
            held_send(held, &supervisor_stop_type, &order);
    }
}

void held_stop_run(struct daemon *node, const void *stop)
{
    note_stop(node, stop);
    confirm_stop(node, ((const struct run_stop *)stop)->job_serial);
}

static void destroy(struct daemon *node, struct held *held)
{
    HASH_DEL(node->held, held);
    ev_timer_stop(node->loop, &held->sweep);
    link_destroy(&held->link);
    free(held);
}

static void forget(struct held *held)
{
    held->entry.state = held->lost ? LEDGER_STATE_LOST : LEDGER_STATE_SPENT;
    node_note(held->node, &held->entry);
    spool_remove_step(held->entry.serial);
    destroy(held->node, held);
}

static void on_end_stored(void *context)
{
    struct held *held = context;
    if (!held->link) {
        forget(held);
        return;
    }
    held->entry.state = LEDGER_STATE_REPORTED;
    node_note(held->node, &held->entry);
    held_send(held, &supervisor_release_type, &(struct supervisor_release){ 0 });
}

/* A run ends with its script. If that leaves nothing to wait for, the node does not wait to be told
 * so, which saves the controller three messages and a commit. */
static bool stop_run_unasked(struct held *held)
{
    struct daemon *node = held->node;
    uint64_t run = held->entry.job_serial;
    if (!held->entry.is_batch || held->run_stopping || has_live_step(node, run) ||
        site_may_have_work(node, run))
        return false;
    note_stop(node, &(struct run_stop){ .job_serial = run, .cause = END_CAUSE_JOB_ENDED });
    containment_end_run(node, run);
    return true;
}

/* If the supervisor has gone, this may destroy `held`. */
static void take_end(struct held *held, const struct step_ended *end)
{
    bool is_stop_awaited = held->run_stopping;
    struct step_ended report = *end;
    held->ended = true;
    report.run_stopped = stop_run_unasked(held);
    if (end->detail) /* so that the controller knows before it places the job again */
        registration_review_spool(held->node->registration);
    if (!held->entry.is_copy)
        news_send(held->node, &step_ended_type, &report, on_end_stored, held);
    if (is_stop_awaited)
        confirm_stop(held->node, held->entry.job_serial);
    if (held->entry.is_copy)
        on_end_stored(held);
}

static void note_survivor(struct held *held, const struct process *survivor)
{
    const struct node_settings *settings = held->node->settings;
    const struct containment *containment = settings ? settings->containment : NULL;
    if (held->stuck || !containment ||
        ev_now(held->node->loop) < held->lost_at + containment->unkillable_seconds)
        return;
    held->stuck = true;
    FREED char *process = process_describe(survivor);
    containment_take_stuck(held->node, &(struct supervisor_stuck){ .process = process });
}

/* A script that never began is not to blame, and may be tried again. */
static void report_loss(struct held *held)
{
    struct step_ended end = { .job_serial = held->entry.job_serial,
                              .step = held->entry.serial,
                              .wait_status = SIGKILL,
                              .cause = END_CAUSE_LOST,
                              .end_time = node_now(held->node),
                              .detail = "its supervisor died" };
    if (held->entry.is_batch && spool_handover(held->entry.serial) == HANDOVER_OFFERED) {
        end.wait_status = W_EXITCODE(1, 0);
        end.cause = END_CAUSE_NODE_FAIL;
        end.detail = "its supervisor died before it began the script";
    }
    take_end(held, &end);
}

static void on_sweep(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct held *held = CONTAINER_OF(timer, struct held, sweep);
    struct process survivor;
    containment_kill_step(held->node, &held->entry);
    if (orphans_kill(held->node, &held->entry, &survivor)) {
        note_survivor(held, &survivor);
        if (timer->repeat < longest_sweep_seconds)
            timer->repeat *= 2;
        return;
    }
    ev_timer_stop(loop, timer);
    report_loss(held);
}

static bool take_end_from_spool(struct held *held)
{
    SCOPED_BUFFER(content);
    SCOPED_ARENA(arena);
    struct error error;
    struct step_ended end;
    if (file_read(spool_name(held->entry.serial, SPOOL_END).text, MAX_MESSAGE, &content, &error) ||
        wire_decode(&step_ended_type, buffer_bytes(&content), &arena, &end, &error))
        return false;
    take_end(held, &end);
    return true;
}

static void supervisor_gone(struct held *held)
{
    link_destroy(&held->link);
    channels_cut_off(held->node, held);
    if (held->entry.state == LEDGER_STATE_REPORTED) {
        forget(held);
    } else if (!held->ended && !take_end_from_spool(held)) {
        if (held->entry.supervisor)
            log_error("supervisor %" PRIu32 " has died; killing what is left of its step",
                      held->entry.supervisor);
        else
            log_error("a supervisor has died or never came; killing what is left of its step");
        held->lost = true;
        held->lost_at = ev_now(held->node->loop);
        ev_timer_set(&held->sweep, 0, first_sweep_seconds);
        ev_timer_start(held->node->loop, &held->sweep);
    }
}

static void on_closed(void *owner, const struct error *error)
{
    if (error)
        log_debug("the link to a supervisor broke: %s", error->message);
    supervisor_gone(owner);
}

static void on_message(void *owner, const struct message *message)
{
    struct held *held = owner;
    SCOPED_ARENA(arena);
    struct error error;
    const void *body = message_decode(message, &arena, &error);
    if (!body) {
        log_error("from supervisor %" PRIu32 ": %s", held->entry.supervisor, error.message);
    } else if (message->type == &supervisor_report_type) {
        const struct supervisor_report *report = body;
        broker_report(held->node->broker, report->channel, report->report);
    } else if (message->type == &supervisor_stuck_type) {
        containment_take_stuck(held->node, body);
    } else if (message->type == &step_measured_type) {
        news_send(held->node, &step_measured_type, body, NULL, NULL);
    } else if (message->type == &step_ended_type && !held->ended) {
        take_end(held, body);
    }
}

/* Takes the socket, which is -1 if the supervisor has gone. */
static struct held *hold(struct daemon *node, const struct ledger_entry *entry, int socket)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    struct held *held = xmalloc(sizeof *held);
    *held = (struct held){ .node = node,
                           .entry = *entry,
                           .ended = entry->state == LEDGER_STATE_REPORTED };
    ev_timer_init(&held->sweep, on_sweep, 0, 0);
    if (socket >= 0)
        held->link = link_new(node->loop, socket, LINK_DEALER, &handlers, held);
    HASH_ADD(hh, node->held, entry.serial, sizeof entry->serial, held);
    return held;
}

/* Its launch is then as good as lost on the way, and will come again. A script whose run has been
 * stopped here would be refused, so its loss is reported instead. */
static bool drop_if_not_begun(struct daemon *node, const struct ledger_entry *entry)
{
    if (entry->supervisor || entry->state != LEDGER_STATE_HELD ||
        spool_handover(entry->serial) == HANDOVER_TAKEN ||
        (entry->is_batch && node_has_noted(node, entry->job_serial, LEDGER_STATE_STOPPED)))
        return false;
    ledger_drop(node->ledger, entry->serial);
    spool_remove_step(entry->serial);
    return true;
}

int held_recover(struct daemon *node, struct error *error)
{
    size_t count;
    FREED struct ledger_entry *entries = ledger_supervised(node->ledger, &count);
    for (size_t i = 0; i < count; i++) {
        struct spool_name name = spool_name(entries[i].serial, SPOOL_SOCKET);
        int socket = unix_connect(name.text);
        if (socket < 0 && errno != ECONNREFUSED && errno != ENOENT)
            return fail_errno(error, "cannot reach the supervisor at %s/%s", node->spool,
                              name.text);
        if (socket < 0 && drop_if_not_begun(node, &entries[i]))
            continue;
        struct held *held = hold(node, &entries[i], socket);
        if (socket < 0)
            supervisor_gone(held);
        else if (held->ended)
            held_send(held, &supervisor_release_type, &(struct supervisor_release){ 0 });
    }
    if (node->held)
        log_info("took over %u steps from an earlier daemon", HASH_COUNT(node->held));
    return 0;
}

void held_release(struct daemon *node)
{
    while (node->held)
        destroy(node, node->held);
}

void held_report_failure(struct daemon *node, const struct credential *credential,
                         const struct error *error)
{
    log_error("cannot start work of job %" PRIu32 ": %s", credential->job->id, error->message);
    bool is_our_fault = error->code == ERROR_CODE_SYSTEM && credential->step->id == STEP_BATCH;
    registration_review_spool(node->registration);
    struct step_ended end = { .job_serial = credential->job->serial,
                              .step = credential->step->serial,
                              .wait_status = W_EXITCODE(1, 0),
                              .cause = is_our_fault ? END_CAUSE_NODE_FAIL : END_CAUSE_LAUNCH,
                              .end_time = node_now(node),
                              .detail = error->message };
    if (credential->purpose == PURPOSE_LAUNCH)
        news_send(node, &step_ended_type, &end, NULL, NULL);
}

/* A run_deadline may have overtaken the credential. */
static int64_t end_time_of(const struct daemon *node, const struct job *job)
{
    const struct ledger_entry *run = ledger_find(node->ledger, job->serial);
    return run && run->state == LEDGER_STATE_RETIMED
               ? run->end_time
               : job_final_time(job->end_time, job->over_time);
}

/* Likewise. */
static void catch_up_on_suspension(struct held *held)
{
    const struct ledger_entry *run = ledger_find(held->node->ledger, held->entry.job_serial);
    if (run && run->state == LEDGER_STATE_RETIMED && run->suspended)
        held_send(held, &supervisor_deadline_type,
                  &(struct supervisor_deadline){
                      .clock_offset_us = node_clock_offset_us(held->node), .suspended = true });
}

/* The roster has no address for a login host. Its name will do, unless all run on loopback. */
static char *address_of_launcher(const struct daemon *node, const struct step *step)
{
    if (!step->host)
        return NULL;
    const char *endpoint = broker_endpoint_of(node->broker, step->host);
    if (!endpoint)
        endpoint = text_after(node->passport->listen, "tcp://127.") ? node->passport->listen : "";
    const char *start = text_after(endpoint, "tcp://"), *end = start ? strrchr(start, ':') : NULL;
    if (!end)
        return xstrdup(step->host);
    size_t brackets = *start == '[' && end - start > 2;
    return xstrndup(start + brackets, (size_t)(end - start) - 2 * brackets);
}

static int start_supervisor(struct daemon *node, const struct work *work,
                            struct ledger_entry *entry, struct error *error)
{
    if (geteuid() != 0 && geteuid() != entry->uid)
        return fail(error, ERROR_CODE_CREDENTIAL,
                    "it is for uid %" PRIu32 ", and the daemon of %s can run only the jobs of uid "
                    "%u, who started it; start it as root to serve every user",
                    entry->uid, node->passport->name, geteuid());
    if (node_record(node, entry, error) < 0)
        return fail_within(error, "in the spool %s", node->spool);

    FREED char *launcher = address_of_launcher(node, work->credential->step);
    struct supervisor_launch launch = { .credential = work->encoded_credential,
                                        .command = work->command,
                                        .script = work->script,
                                        .settings = node->settings,
                                        .node_name = node->passport->name,
                                        .node = work->node,
                                        .spool = node->spool,
                                        .conf = node->conf,
                                        .door = node->passport->door,
                                        .launcher = launcher,
                                        .host_cpus = host_cpus_own(),
                                        .clock_offset_us = node_clock_offset_us(node),
                                        .end_time = end_time_of(node, work->credential->job) };
    pid_t pid = 0;
    int socket = spawn_supervisor(node, work->credential, &launch, &pid, error);
    entry->supervisor = (uint32_t)pid;
    return socket;
}

struct held *held_start(struct daemon *node, const struct work *work, struct error *error)
{
    const struct credential *credential = work->credential;
    bool is_copy = credential->purpose != PURPOSE_LAUNCH;
    struct ledger_entry entry = { .serial = credential->serial,
                                  .state = LEDGER_STATE_HELD,
                                  .until_us = credential->expires_us,
                                  .job_serial = credential->job->serial,
                                  .is_batch = !is_copy && credential->step->id == STEP_BATCH,
                                  .is_copy = is_copy,
                                  .is_session = credential->purpose == PURPOSE_ADOPT,
                                  .uid = credential->identity->uid,
                                  .start_ticks = process_ticks_now() };
    int socket = start_supervisor(node, work, &entry, error);
    if (socket < 0) {
        entry.state = LEDGER_STATE_SPENT;
        entry.unbegun = error->code == ERROR_CODE_SYSTEM;
        spool_remove_step(entry.serial);
        held_report_failure(node, credential, error);
    }
    node_note(node, &entry);
    if (socket < 0)
        return NULL;
    struct held *held = hold(node, &entry, socket);
    link_skip_handshake(held->link);
    catch_up_on_suspension(held);
    return held;
}
