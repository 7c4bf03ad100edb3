#include "broker/local/client.h"

#include "broker/local/envoy.h"
#include "broker/local/link.h"
#include "broker/plugins/auth.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/places.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#define FIRST_RETRY_SECONDS 0.01
#define SLOWEST_RETRY_SECONDS 0.5

enum {
    QUESTION_TTL_MS = 20000,
    DOOR_GRACE_MS = 500, /* the door's own word that time is up says more than ours */
};

struct call {
    struct client *client;
    struct message message;
    struct buffer body;
    int64_t deadline_us;
    ev_timer overdue;
    struct arena *arena; /* for the reply, if it must outlive the handler */
    reply_handler *handler;
    void *context;
    struct call *prev, *next;
};

struct client {
    struct ev_loop *loop;
    char *door;
    struct link *link;
    ev_timer retry;
    int connect_errno;
    struct call *calls;
    uint64_t last_id, cluster;
    uint32_t ttl_ms, controller;
    const struct client_listener *listener;
    void *context;
    bool owns_loop, found_door, delivering, is_anonymous;
};

static char *usual_door(void)
{
    FREED char *passport = access(SITE_DOOR, F_OK) < 0 ? envoy_usual_passport() : NULL;
    return xstrdup(passport && envoy_is_passport(passport) ? passport : SITE_DOOR);
}

char *client_door_path(void)
{
    const char *door = getenv("SLUICE_DOOR"), *conf = getenv("SLURM_CONF");
    if (!text_is_empty(door))
        return xstrdup(door);
    if (!conf || !*conf)
        return usual_door();
    /* A misspelt name must not lead to another cluster. */
    FREED char *run = xasprintf("%.*srun", (int)(basename(conf) - conf), conf);
    bool is_local = access(run, F_OK) == 0 || access(conf, F_OK) < 0;
    return is_local ? xasprintf("%s/broker.sock", run) : usual_door();
}

uint32_t client_ttl_for(const struct wire_type *type)
{
    const char *timeout = getenv("SLUICE_TIMEOUT");
    uint64_t seconds;
    if (timeout && text_scan_u64(&timeout, &seconds) && seconds)
        return seconds < MAX_TTL_MS / 1000 ? (uint32_t)seconds * 1000 : MAX_TTL_MS;
    return type->changes ? DEFAULT_TTL_MS : QUESTION_TTL_MS;
}

static void discard(struct call *call)
{
    DL_DELETE(call->client->calls, call);
    ev_timer_stop(call->client->loop, &call->overdue);
    buffer_release(&call->body);
    free(call);
}

static void finish(struct call *call, const void *reply, const struct error *error)
{
    reply_handler *handler = call->handler;
    void *context = call->context;
    discard(call);
    handler(context, reply, reply ? NULL : error);
}

static const char *cure_for_no_door(const char *door)
{
    if (text_equal(door, SITE_DOOR) && access(SITE_NODE_HOME, F_OK) == 0)
        return "Start this host's daemon: systemctl start sluiced";
    if (text_equal(door, SITE_DOOR) && access(SITE_BROKER_HOME, F_OK) == 0)
        return "Start this host's daemon: systemctl start sluice-broker";
    return "Start the cluster with `sluice up`, and point at it with eval \"$(sluice env)\"; a "
           "site's host needs sluice init or sluice join";
}

static void on_overdue(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct call *call = CONTAINER_OF(timer, struct call, overdue);
    const struct client *client = call->client;
    struct error error;
    if (call->message.type->waits && client->found_door)
        return;
    SCOPED_ARENA(arena);
    const char *gate = client->found_door ? envoy_gate(client->door, &arena) : NULL;
    if (gate)
        error_set(&error, ERROR_CODE_UNREACHABLE,
                  "no answer from the login host at %s; is that port open to this machine, and "
                  "the key in %s not revoked?",
                  gate, client->door);
    else if (client->link)
        error_set(&error, ERROR_CODE_UNREACHABLE, "the daemon at %s does not answer", client->door);
    else
        error_set(&error, ERROR_CODE_UNREACHABLE, "%s: %s. %s", client->door,
                  strerror(client->connect_errno), cure_for_no_door(client->door));
    finish(call, NULL, &error);
}

static void give_up_after(struct call *call, double seconds)
{
    ev_timer_stop(call->client->loop, &call->overdue);
    ev_timer_set(&call->overdue, seconds, 0);
    ev_timer_start(call->client->loop, &call->overdue);
}

static void transmit(struct call *call)
{
    int64_t left_ms = (call->deadline_us - clock_monotonic_us()) / 1000;
    if (!call->message.type->waits)
        call->message.envelope.ttl_ms = left_ms > 0 ? (uint32_t)left_ms : 1;
    link_send_message(call->client->link, &call->message);
}

/* As in Slurm, the lines are errors if the request was refused. */
static void pass_on_notice(const struct message *message)
{
    SCOPED_ARENA(arena);
    struct notice_in_reply reply;
    struct error ignored;
    if (!wire_field_by_tag(message->type, PLUGINS_TAG) ||
        wire_decode(&notice_in_reply_type, message->body, &arena, &reply, &ignored) < 0 ||
        !reply.notice)
        return;
    for (const char **line = text_split(&arena, reply.notice, '\n', &(size_t){ 0 }); *line; line++)
        plugin_teller(message->type == &failure_type ? SLUICE_LOG_ERROR : SLUICE_LOG_INFO, *line);
}

static void take_reply(struct client *client, const struct message *received)
{
    /* The door's complaint about the connection itself has no id; the oldest call takes it. */
    struct call *call = client->calls;
    while (call && received->envelope.id && call->message.envelope.id != received->envelope.id)
        call = call->next;
    if (!call)
        return;
    SCOPED_ARENA(scratch);
    struct error error;
    struct message message = *received;
    pass_on_notice(received);
    if (call->arena)
        message.body = arena_bytes(call->arena, message.body);
    const void *reply = message_decode_reply(&message, call->message.type->reply,
                                             call->arena ? call->arena : &scratch, &error);
    finish(call, reply, &error);
}

static void on_message(void *owner, const struct message *message)
{
    struct client *client = owner;
    client->delivering = true;
    if (message->envelope.is_reply) {
        take_reply(client, message);
    } else if (client->listener && client->listener->message) {
        SCOPED_ARENA(arena);
        struct error error;
        const void *body = message_decode(message, &arena, &error);
        if (body)
            client->listener->message(client->context, message->type, body);
    }
    client->delivering = false;
}

static void retry_after(struct client *client, double seconds)
{
    client->retry.repeat = seconds < SLOWEST_RETRY_SECONDS ? seconds : SLOWEST_RETRY_SECONDS;
    ev_timer_again(client->loop, &client->retry);
}

static void on_closed(void *owner, const struct error *error)
{
    struct client *client = owner;
    link_destroy(&client->link);
    client->connect_errno = ECONNRESET;
    retry_after(client, FIRST_RETRY_SECONDS);
}

/* A socket that nobody answers at is a door between two lives; no socket is no cluster. But a door
 * that opens again has none for a moment, and what waits for a job goes on waiting. */
static void miss_door(struct client *client, int number)
{
    bool may_open = client->found_door || number == ECONNREFUSED || number == EAGAIN;
    bool stays_away = number == ENOENT && client->connect_errno == ENOENT &&
                      client->retry.repeat == SLOWEST_RETRY_SECONDS;
    client->connect_errno = number;
    if (may_open)
        retry_after(client,
                    ev_is_active(&client->retry) ? 2 * client->retry.repeat : FIRST_RETRY_SECONDS);
    else
        ev_timer_stop(client->loop, &client->retry);
    for (struct call *call = client->calls; call && (!may_open || stays_away); call = call->next)
        give_up_after(call, 0);
}

static void connect_door(struct client *client)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    struct call *call;
    int fd = envoy_connect(client->door);
    if (fd < 0) {
        miss_door(client, errno);
        return;
    }
    bool again = client->found_door;
    client->found_door = true;
    ev_timer_stop(client->loop, &client->retry);
    client->link = link_new(client->loop, fd, LINK_DEALER, &handlers, client);
    auth_introduce(client->link, client->door);
    DL_FOREACH (client->calls, call)
        transmit(call);
    if (again && client->listener && client->listener->reconnected)
        client->listener->reconnected(client->context);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct client *client = CONTAINER_OF(timer, struct client, retry);
    if (client->calls || client->listener)
        connect_door(client);
    else
        ev_timer_stop(loop, timer);
}

static bool should_connect(const struct client *client)
{
    return !client->link && !ev_is_active(&client->retry);
}

static struct call *start_call(struct client *client, const struct wire_type *type,
                               const void *request, reply_handler *handler, void *context)
{
    uint32_t ttl_ms = client->ttl_ms ? client->ttl_ms : client_ttl_for(type);
    struct call *call = xmalloc(sizeof *call);
    *call = (struct call){ .client = client, .handler = handler, .context = context };
    call->deadline_us = clock_monotonic_us() + (int64_t)ttl_ms * 1000;
    call->message = message_of(type, request, &call->body);
    call->message.envelope.id = ++client->last_id;
    call->message.envelope.token = random_u64();
    call->message.envelope.controller = client->controller;
    call->message.envelope.cluster = client->cluster;
    call->message.envelope.anonymous = client->is_anonymous;
    DL_APPEND(client->calls, call);

    /* Last in a turn, so that a command that was stopped reads its reply before it gives up. */
    ev_init(&call->overdue, on_overdue);
    ev_set_priority(&call->overdue, EV_MINPRI);
    ev_now_update(client->loop);
    give_up_after(call, (ttl_ms + DOOR_GRACE_MS) / 1000.0);
    if (client->link)
        transmit(call);
    else if (should_connect(client))
        connect_door(client);
    return call;
}

void client_ask(struct client *client, const struct wire_type *type, const void *request,
                reply_handler *handler, void *context)
{
    start_call(client, type, request, handler, context);
}

static void keep_outcome(void *context, const void *reply, const struct error *error)
{
    struct call_outcome *outcome = context;
    outcome->is_known = true;
    outcome->reply = reply;
    if (!reply)
        outcome->error = *error;
}

void client_begin(struct client *client, const struct wire_type *type, const void *request,
                  struct arena *arena, struct call_outcome *outcome)
{
    assert(!client->delivering);
    outcome->is_known = false;
    start_call(client, type, request, keep_outcome, outcome)->arena = arena;
    if (client->link)
        link_flush(client->link);
}

const void *client_await(struct client *client, const struct call_outcome *outcome,
                         struct error *error)
{
    while (!outcome->is_known)
        ev_run(client->loop, EVRUN_ONCE);
    if (!outcome->reply)
        *error = outcome->error;
    return outcome->reply;
}

const void *client_call(struct client *client, const struct wire_type *type, const void *request,
                        struct arena *arena, struct error *error)
{
    struct call_outcome outcome;
    client_begin(client, type, request, arena, &outcome);
    return client_await(client, &outcome, error);
}

void client_send(struct client *client, const struct wire_type *type, const void *body)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(type, body, &storage);
    message.envelope.cluster = client->cluster;
    if (should_connect(client))
        connect_door(client);
    if (client->link)
        link_send_message(client->link, &message);
}

void client_set_ttl(struct client *client, uint32_t ttl_ms)
{
    client->ttl_ms = ttl_ms < MAX_TTL_MS ? ttl_ms : MAX_TTL_MS;
}

void client_set_controller(struct client *client, uint32_t controller)
{
    client->controller = controller;
}

void client_set_cluster(struct client *client, const char *name)
{
    client->cluster = cluster_tag(name);
}

uint64_t client_swap_cluster(struct client *client, uint64_t tag)
{
    uint64_t earlier = client->cluster;
    client->cluster = tag;
    return earlier;
}

void client_be_anonymous(struct client *client)
{
    client->is_anonymous = true;
}

bool client_is_at_home(const struct client *client)
{
    return !client->cluster;
}

bool client_has_found_door(const struct client *client)
{
    return client->found_door;
}

void client_listen(struct client *client, const struct client_listener *listener, void *context)
{
    client->listener = listener;
    client->context = context;
    if (client->found_door && should_connect(client))
        retry_after(client, FIRST_RETRY_SECONDS);
}

struct client *client_new(struct ev_loop *loop)
{
    struct client *client = xmalloc(sizeof *client);
    *client = (struct client){ .loop = loop, .owns_loop = !loop, .door = client_door_path() };
    if (!loop)
        client->loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    ev_init(&client->retry, on_retry);

    FREED char *working = cluster_name_of_working();
    client_set_cluster(client, working);
    return client;
}

void client_destroy(struct client **pointer)
{
    struct client *client = *pointer;
    struct call *call, *next;
    if (!client)
        return;
    *pointer = NULL;
    DL_FOREACH_SAFE (client->calls, call, next)
        discard(call);
    link_destroy(&client->link);
    ev_timer_stop(client->loop, &client->retry);
    if (client->owns_loop)
        ev_loop_destroy(client->loop);
    free(client->door);
    free(client);
}
