/* Carrying out what the core decides: records go to the store, and messages to the outbox. */
#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/server/programs.h"
#include "controller/server/trigger_programs.h"
#include "schemas/base/text.h"

#include <sys/param.h>

/* A reply outlives its request's last repeat by this much, for one that is delayed on its way. */
static const int64_t reply_margin_us = 60LL * MICROSECONDS_PER_SECOND;
static const int64_t longest_life_us = MAX_TTL_MS * 1000LL;

static void put(void *context, enum table table, uint64_t key, const void *record)
{
    store_put(((struct server *)context)->store, table, key, record);
}

static bool has_joined_from(void *context, const char *node, const char *address)
{
    const struct host *host = hosts_named(hub_directory(((struct server *)context)->hub), node);
    return host && host->enrolment && text_equal(host->enrolment->address, address);
}

static void put_encoded(void *context, enum table table, uint64_t key, struct bytes record)
{
    store_put_encoded(((struct server *)context)->store, table, key, record);
}

static void erase(void *context, enum table table, uint64_t key)
{
    store_erase(((struct server *)context)->store, table, key);
}

static void put_content(void *context, struct bytes hash, struct bytes content)
{
    struct server *server = context;
    store_put_content(server->store, hash, content);
    outbox_expect_content(server->outbox, hash, content);
}

static void add_event(void *context, const struct event *event)
{
    herald_add(((struct server *)context)->herald, event);
}

/* NULL if the core has held it back. */
static const struct incoming *request_of(const struct server *server, const struct asker *asker)
{
    const struct incoming *request = server->handling;
    return request && request->host == asker->host && request->message.envelope.id == asker->id
               ? request
               : NULL;
}

static void keep_reply(struct server *server, const struct asker *asker, struct message message)
{
    const struct incoming *request = request_of(server, asker);
    int64_t life_us = (request ? incoming_life_us(request) : longest_life_us) + reply_margin_us;
    message.envelope.id = 0;
    store_put_reply(server->store,
                    &(struct stored_reply){ .uid = asker->uid,
                                            .token = asker->token,
                                            .expires_us = clock_steady_us() + life_us,
                                            .envelope = &message.envelope,
                                            .body = message.body });
    replies_keep(server->replies, asker->uid, asker->token,
                 &(struct kept_reply){ message, store_written(server->store) },
                 clock_monotonic_us() + life_us);
}

void recall_reply(void *context, const struct stored_reply *reply)
{
    struct server *server = context;
    if (!reply->envelope)
        return;
    /* After a reboot the steady clock may be a guess, so a usual retry is always allowed for. */
    int64_t left_us = MAX(reply->expires_us - clock_steady_us(), DEFAULT_TTL_MS * 1000LL);
    left_us = MIN(left_us, longest_life_us + reply_margin_us);
    struct kept_reply kept = { .message = { .envelope = *reply->envelope, .body = reply->body } };
    replies_keep(server->replies, reply->uid, reply->token, &kept, clock_monotonic_us() + left_us);
}

/* While the store fails the hub is not paused, so messages are dropped instead. An asker repeats
 * its request, and a node finds from its count of commands that it has missed one. */
static bool has_room(const struct server *server)
{
    return !store_trouble(server->store) || outbox_size(server->outbox) < MAX_BACKLOG;
}

static bool is_receipt(const struct incoming *request)
{
    return request && (request->message.type == &step_ended_type ||
                       request->message.type == &run_stopped_type);
}

static void send_reply(void *context, const struct asker *asker, const struct reply *reply)
{
    struct server *server = context;
    SCOPED_BUFFER(body);
    SCOPED_ARENA(arena);
    const char *notice = request_of(server, asker) ? server->notice : NULL;
    wire_encode_with(reply->type, vetting_add_notice(reply, notice, &arena), reply->items, &body);
    struct message message = {
        .envelope = { .type = reply->type->tag, .id = asker->id, .is_reply = true },
        .type = reply->type,
        .body = buffer_bytes(&body)
    };
    if (asker->host == POLICY_HOST) {
        vetting_answer_helper(server, &message);
        return;
    }
    message.envelope.tie_job = reply->tie_job;
    message.envelope.tie_step = reply->tie_step;
    if (asker->changes && asker->token && reply->type != &failure_type)
        keep_reply(server, asker, message);
    const struct incoming *request = request_of(server, asker);
    if (request && !asker->changes && !is_report(request->message.type))
        outbox_add_view(server->outbox, asker->host, &message);
    else if (has_room(server))
        (is_receipt(request) ? outbox_add_receipt : outbox_add)(server->outbox, asker->host,
                                                                &message);
}

/* The core commands only nodes that have registered, which they did as a host of that name. */
static int host_of(struct server *server, const char *node)
{
    int host = hub_find_host(server->hub, node);
    if (host < 0)
        log_warning("node %s is not in the roster, so nothing can be sent to it", node);
    return host;
}

static void send_command(void *context, const char *node, const struct wire_type *type,
                         const void *body)
{
    struct server *server = context;
    SCOPED_BUFFER(encoded);
    struct message message = message_of(type, body, &encoded);
    int host = host_of(server, node);
    if (host >= 0 && has_room(server))
        outbox_add(server->outbox, (uint32_t)host, &message);
}

static void start_batch(void *context, const char *node, const struct batch_start *start,
                        struct bytes script_hash, struct bytes command_hash)
{
    struct server *server = context;
    int host = host_of(server, node);
    if (host >= 0 && has_room(server))
        outbox_add_start(server->outbox, (uint32_t)host, start, script_hash, command_hash);
}

static void send_mail(void *context, uint32_t owner_uid, const struct mail *mail)
{
    struct server *server = context;
    mailer_add(server->mailer, server->configuration.settings->workflow.mail_program, owner_uid,
               mail);
}

static bool find_content(void *context, struct bytes hash, struct bytes *out)
{
    return outbox_find_content(((struct server *)context)->outbox, hash, out);
}

static bool find_owner(void *context, const char *name, struct owner *out)
{
    const struct user *user = users_find_named(((struct server *)context)->users, name);
    if (user && user->identity->name)
        *out = (struct owner){ user->identity, user->group_name };
    return user;
}

static void write_log(void *context, const char *line)
{
    log_info("%s", line);
}

struct effects effects_for(struct server *server)
{
    return (struct effects){
        .context = server,
        .put = put,
        .put_encoded = put_encoded,
        .erase = erase,
        .put_content = put_content,
        .event = add_event,
        .reply = send_reply,
        .command = send_command,
        .start_batch = start_batch,
        .run_program = programs_ask,
        .run_trigger = trigger_programs_ask,
        .mail = send_mail,
        .log = write_log,
        .tell_cluster = liaison_tell,
        .forward = liaison_forward,
        .find_content = find_content,
        .find_owner = find_owner,
        .find_vetted = vetting_find_copy,
        .has_joined_from = has_joined_from,
        .may_pass = vetting_may_pass,
        .counts = &server->statistics.work,
        .stopwatch = clock_monotonic_us,
    };
}
