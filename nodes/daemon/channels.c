#include "nodes/daemon/channels.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "nodes/daemon/admission.h"
#include "nodes/daemon/held.h"

/* A client that keeps to its window never comes near this. */
enum { MAX_CONTROL_BACKLOG = 16 << 20 };

/* Of one run, at once. Each has a supervisor, which is outside the job's own limits. */
enum { MAX_COPIES = 256 };

struct channel {
    uint64_t serial;
    uint32_t index;                    /* this node's, in the tree */
    struct held *held;                 /* NULL while it waits for the node to register */
    struct buffer credential, command; /* kept only while it waits */
    UT_hash_handle hh;
};

static struct channel *find(const struct daemon *node, uint64_t serial)
{
    struct channel *channel;
    HASH_FIND(hh, node->channels, &serial, sizeof serial, channel);
    return channel;
}

static void destroy(struct daemon *node, struct channel *channel)
{
    HASH_DEL(node->channels, channel);
    buffer_release(&channel->credential);
    buffer_release(&channel->command);
    free(channel);
}

static void refuse(struct daemon *node, struct channel *channel, enum end_cause cause,
                   const char *reason)
{
    SCOPED_BUFFER(encoded);
    uint64_t serial = channel->serial;
    struct step_report report = {
        .kind = REPORT_KIND_REFUSED, .node = channel->index, .cause = cause, .text = reason
    };
    wire_encode(&step_report_type, &report, &encoded);
    destroy(node, channel);
    broker_report(node->broker, serial, buffer_bytes(&encoded));
}

static void join(struct channel *channel, struct held *held, bool may_join, bool repaired)
{
    struct supervisor_open open = { .channel = channel->serial,
                                    .node = channel->index,
                                    .may_join = may_join,
                                    .repaired = repaired };
    channel->held = held;
    held_send(held, &supervisor_open_type, &open);
}

/* The living supervisor that has served this credential before, if there is one. Only it knows
 * which attached clients it has, so it is left to refuse the others. */
static struct held *known_supervisor(const struct daemon *node, const struct credential *credential)
{
    bool attaches = credential->purpose == PURPOSE_ATTACH;
    struct held *held = held_find(node, attaches ? credential->step->serial : credential->serial);
    if (!held || !held->link)
        return NULL;
    if (!attaches)
        return held->entry.is_batch ? NULL : held;
    bool fresh = !ledger_find(node->ledger, credential->serial) &&
                 credential->expires_us >= clock_steady_us();
    return fresh ? NULL : held;
}

static struct held *admit_attach(struct daemon *node, const struct credential *credential,
                                 struct error *error)
{
    struct held *held = held_find(node, credential->step->serial);
    if (!held || !held->link) {
        error_set(error, ERROR_CODE_CREDENTIAL, "its step does not run on this node");
        return NULL;
    }
    node_note(node, &(struct ledger_entry){ .serial = credential->serial,
                                            .state = LEDGER_STATE_SPENT,
                                            .until_us = credential->expires_us });
    return held;
}

static size_t count_copies(const struct daemon *node, uint64_t job_serial)
{
    size_t count = 0;
    for (const struct held *held = node->held; held; held = held->hh.next)
        count +=
            held->entry.is_copy && !held->entry.is_session && held->entry.job_serial == job_serial;
    return count;
}

static struct held *admit(struct daemon *node, const struct work *work, struct error *error)
{
    const struct credential *credential = work->credential;
    if (admission_check(node, credential, work->node, error) < 0)
        return NULL;
    if (credential->purpose == PURPOSE_ATTACH)
        return admit_attach(node, credential, error);
    if (credential->purpose == PURPOSE_ADOPT ||
        (credential->purpose == PURPOSE_LAUNCH && credential->step->id == STEP_BATCH)) {
        error_set(error, ERROR_CODE_CREDENTIAL,
                  "only the controller may start a batch script or adopt a session");
        return NULL;
    }
    if (credential->purpose == PURPOSE_COPY &&
        count_copies(node, credential->job->serial) >= MAX_COPIES) {
        error_set(error, ERROR_CODE_OVERLOADED,
                  "a job may copy %d files to a node at once; let some finish", MAX_COPIES);
        return NULL;
    }
    return held_start(node, work, error);
}

static void admit_or_refuse(struct daemon *node, struct channel *channel, const struct work *work,
                            bool repaired)
{
    struct error error;
    struct held *held = admit(node, work, &error);
    if (held) {
        join(channel, held, work->credential->purpose == PURPOSE_ATTACH, repaired);
        return;
    }
    bool lost = node_has_noted(node, channel->serial, LEDGER_STATE_LOST);
    log_warning("refused work of job %u: %s", work->credential->job->id, error.message);
    refuse(node, channel, lost ? END_CAUSE_LOST : END_CAUSE_LAUNCH, error.message);
}

void channels_open(void *context, const struct tree_arrival *arrival)
{
    struct daemon *node = context;
    struct channel *channel = find(node, arrival->credential->serial);
    if (channel)
        destroy(node, channel);
    channel = xmalloc(sizeof *channel);
    *channel = (struct channel){ .serial = arrival->credential->serial, .index = arrival->node };
    HASH_ADD(hh, node->channels, serial, sizeof channel->serial, channel);

    struct held *held = known_supervisor(node, arrival->credential);
    struct work work = { .credential = arrival->credential,
                         .encoded_credential = arrival->grant->credential,
                         .command = arrival->command,
                         .node = arrival->node };
    if (held) {
        join(channel, held, false, true);
    } else if (node->registered) {
        admit_or_refuse(node, channel, &work, false);
    } else {
        buffer_add(&channel->credential, work.encoded_credential.data,
                   work.encoded_credential.size);
        buffer_add(&channel->command, work.command.data, work.command.size);
    }
}

static void admit_waiting(struct daemon *node, struct channel *channel)
{
    OWNED(buffer_release) struct buffer credential = channel->credential;
    OWNED(buffer_release) struct buffer command = channel->command;
    channel->credential = channel->command = (struct buffer){ 0 };

    SCOPED_ARENA(arena);
    struct error error;
    struct grant grant = { .credential = buffer_bytes(&credential) };
    struct work work = { .credential = credential_read(&grant, &arena, &error),
                         .encoded_credential = grant.credential,
                         .command = buffer_bytes(&command),
                         .node = channel->index };
    if (work.credential)
        admit_or_refuse(node, channel, &work, true);
    else
        refuse(node, channel, END_CAUSE_LAUNCH, error.message);
}

void channels_admit_waiting(struct daemon *node)
{
    for (struct channel *channel = node->channels, *next; channel; channel = next) {
        next = channel->hh.next;
        if (!channel->held)
            admit_waiting(node, channel);
    }
}

void channels_control(void *context, uint64_t serial, struct bytes control)
{
    struct channel *channel = find(context, serial);
    if (channel && channel->held && link_backlog(channel->held->link) < MAX_CONTROL_BACKLOG)
        held_send(channel->held, &supervisor_control_type,
                  &(struct supervisor_control){ .channel = serial, .control = control });
}

void channels_close(void *context, uint64_t serial, bool finished)
{
    struct channel *channel = find(context, serial);
    if (!channel)
        return;
    if (channel->held)
        held_send(channel->held, &supervisor_close_type,
                  &(struct supervisor_close){ .channel = serial, .finished = finished });
    destroy(context, channel);
}

void channels_cut_off(struct daemon *node, const struct held *held)
{
    for (struct channel *channel = node->channels, *next; channel; channel = next) {
        next = channel->hh.next;
        if (channel->held == held)
            refuse(node, channel, END_CAUSE_LOST,
                   held->ended ? "the step's supervisor has gone, and its last output with it"
                               : "the step's supervisor died, so its tasks there are killed");
    }
}

void channels_release(struct daemon *node)
{
    while (node->channels)
        destroy(node, node->channels);
}
