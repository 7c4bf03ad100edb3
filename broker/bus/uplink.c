#include "broker/bus/uplink.h"

#include "broker/bus/witness.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"

#include <sys/param.h>
#include <uthash.h>

#define REPEAT_SECONDS 20.0
#define HELLO_SECONDS 10.0
#define PEER_HELLO_SECONDS \
    1.0 /* commands are told that a cluster is away, and do not wait for it */

enum {
    SILENT_HELLOS = 3, /* then the socket is made anew: libzmq can stop retrying for good */
    SILENT_PEER_HELLOS = 10,
    FIRST_RECONNECT_MS = 20,
    SLOWEST_RECONNECT_MS = 500,
};

struct request {
    struct uplink *uplink;
    struct message message; /* its envelope's id is the key */
    uint64_t sent_on;       /* the connection that last carried it; zero if none has */
    int64_t deadline_us;    /* zero for never */
    ev_timer timer;
    answer_handler *on_answer;
    reply_handler *on_reply;
    void *context;
    UT_hash_handle hh;
    uint8_t body[];
};

/* The way to one controller. */
struct line {
    struct uplink *uplink;
    const char *address;
    const uint8_t *key;
    struct bus_socket *socket;
    bool is_up, was_refused;
    uint64_t hello_id;
    unsigned silent_hellos;
    struct welcome *welcome; /* the last on this connection, without its directory; or NULL */
    uint64_t connection;     /* a new number whenever what was sent may have been dropped */
};

struct uplink {
    const struct bus *bus;
    const struct passport *passport;
    struct hosts *hosts;
    const struct uplink_handlers *handlers;
    void *context;

    struct line lines[CONTROLLER_COUNT];
    size_t line_count;
    struct line *followed; /* NULL while no controller is known to be in control */
    struct witness *witness;
    struct scales *told;
    uint64_t connections, last_id, newest_epoch;
    ev_timer hello;
    int64_t clock_offset_us;  /* the controller's wall clock, less our monotonic one */
    struct request *requests; /* in the order asked */
};

static struct request *find(const struct uplink *uplink, uint64_t id)
{
    struct request *request;
    HASH_FIND(hh, uplink->requests, &id, sizeof id, request);
    return request;
}

static void unlist(struct request *request)
{
    HASH_DEL(request->uplink->requests, request);
    ev_timer_stop(request->uplink->bus->loop, &request->timer);
}

static void answer(struct request *request, const struct message *reply)
{
    unlist(request);
    if (request->on_answer) {
        request->on_answer(request->context, reply);
    } else if (request->on_reply) {
        SCOPED_ARENA(arena);
        struct error error;
        const void *body =
            message_decode_reply(reply, request->message.type->reply, &arena, &error);
        request->on_reply(request->context, body, body ? NULL : &error);
    }
    free(request);
}

/* In a request for a linked cluster, it is one of that cluster's that is named. */
static uint32_t named_controller(const struct request *request)
{
    return request->message.envelope.cluster ? 0 : request->message.envelope.controller;
}

/* NULL if it cannot be sent now. */
static struct line *line_for(const struct request *request)
{
    struct uplink *uplink = request->uplink;
    uint32_t named = named_controller(request);
    if (!named)
        return uplink->followed;
    return uplink->lines[named - 1].welcome ? &uplink->lines[named - 1] : NULL;
}

static void explain_silence(const struct request *request, struct buffer *out)
{
    const struct uplink *uplink = request->uplink;
    uint32_t named = named_controller(request);
    for (size_t i = 0; i < uplink->line_count && !named; i++) {
        const struct welcome *welcome = uplink->lines[i].welcome;
        if (welcome && welcome->trouble) {
            buffer_printf(out, "%s.", welcome->trouble);
            return;
        }
    }
    buffer_printf(out, "no answer from %s", uplink->lines[named ? named - 1 : 0].address);
    if (!named && uplink->line_count > 1)
        buffer_printf(out, " or from its standby at %s", uplink->lines[1].address);
    buffer_add_text(out, "; is sluicectld running?");
}

static void expire(struct request *request)
{
    SCOPED_BUFFER(storage);
    SCOPED_BUFFER(cause);
    struct error error;
    bool in_doubt = request->sent_on && request->message.type->changes;
    if (named_controller(request) > request->uplink->line_count) {
        error_set(&error, ERROR_CODE_UNSUPPORTED, "this cluster has no standby controller");
    } else {
        explain_silence(request, &cause);
        error_set(&error, ERROR_CODE_UNREACHABLE, "%s%s", buffer_text(&cause),
                  in_doubt ? " The change may have been made: look before you repeat it" : "");
    }
    struct message failure = message_failure(request->message.envelope.id, &error, &storage);
    answer(request, &failure);
}

static void transmit(struct request *request)
{
    struct uplink *uplink = request->uplink;
    const struct line *line = line_for(request);
    if (line && bus_socket_send(line->socket, NULL, &request->message) == 0)
        request->sent_on = line->connection;

    double left = (double)(request->deadline_us - clock_monotonic_us()) / MICROSECONDS_PER_SECOND;
    ev_timer_stop(uplink->bus->loop, &request->timer);
    ev_timer_set(&request->timer,
                 request->deadline_us && left < REPEAT_SECONDS ? left : REPEAT_SECONDS, 0);
    ev_timer_start(uplink->bus->loop, &request->timer);
}

static void on_request_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    enum { SLACK_US = 10000 }; /* the loop's idea of now lags ours */
    struct request *request = CONTAINER_OF(timer, struct request, timer);
    if (request->deadline_us && clock_monotonic_us() + SLACK_US >= request->deadline_us)
        expire(request);
    else
        transmit(request);
}

static struct request *enlist(struct uplink *uplink, const struct message *message, void *context)
{
    struct request *request = xmalloc(sizeof *request + message->body.size);
    *request = (struct request){ .uplink = uplink, .message = *message, .context = context };
    struct envelope *envelope = &request->message.envelope;
    request->message.body.data = memcpy(request->body, message->body.data, message->body.size);
    envelope->id = ++uplink->last_id;
    if (!envelope->token && (message->type->changes || message->type->waits))
        envelope->token = random_u64();
    if (envelope->ttl_ms)
        request->deadline_us = clock_monotonic_us() + (int64_t)envelope->ttl_ms * 1000;
    if (named_controller(request) > uplink->line_count)
        request->deadline_us = clock_monotonic_us();
    ev_init(&request->timer, on_request_timer);
    HASH_ADD(hh, uplink->requests, message.envelope.id, sizeof envelope->id, request);
    transmit(request);
    return request;
}

uint64_t uplink_ask(struct uplink *uplink, const struct message *request, answer_handler *handler,
                    void *context)
{
    enlist(uplink, request, context)->on_answer = handler;
    return uplink->last_id;
}

uint64_t uplink_call(struct uplink *uplink, const struct wire_type *type, const void *request,
                     reply_handler *handler, void *context)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(type, request, &storage);
    enlist(uplink, &message, context)->on_reply = handler;
    return uplink->last_id;
}

int uplink_tell(struct uplink *uplink, const struct message *message, size_t limit)
{
    const struct line *line = uplink->followed;
    return line ? bus_socket_send_within(line->socket, NULL, message, uplink->told, limit) : -1;
}

bool uplink_has_sent(const struct uplink *uplink, uint64_t id)
{
    const struct request *request = find(uplink, id);
    return request && request->sent_on;
}

void uplink_forget(struct uplink *uplink, uint64_t id)
{
    struct request *request = find(uplink, id);
    if (request)
        unlist(request);
    free(request);
}

bool uplink_follows_standby(const struct uplink *uplink)
{
    return uplink->followed == &uplink->lines[1];
}

int64_t uplink_now_us(const struct uplink *uplink)
{
    return clock_monotonic_us() + uplink->clock_offset_us;
}

static void say_hello(struct line *line)
{
    SCOPED_BUFFER(storage);
    const struct hosts *hosts = line->uplink->hosts;
    const struct directory *directory = hosts ? hosts->directory : NULL;
    struct hello hello = { .directory_version = directory ? directory->version : 0 };
    struct message message = message_of(&hello_type, &hello, &storage);
    message.envelope.id = line->hello_id;
    bus_socket_send(line->socket, NULL, &message);
}

/* A controller without a standby has no rival, and may have begun again with a new store. */
static bool is_in_control(const struct line *line)
{
    const struct uplink *uplink = line->uplink;
    return line->welcome && !line->welcome->idle &&
           (uplink->line_count == 1 || line->welcome->epoch >= uplink->newest_epoch);
}

static void drop_if_out_of_control(struct uplink *uplink)
{
    if (!uplink->followed || is_in_control(uplink->followed))
        return;
    log_warning("lost the controller at %s", uplink->followed->address);
    uplink->followed = NULL;
    if (uplink->handlers->lost)
        uplink->handlers->lost(uplink->context);
}

static void take_directory(struct line *line, const struct welcome *welcome)
{
    SCOPED_ARENA(arena);
    struct uplink *uplink = line->uplink;
    const struct directory *present = uplink->hosts->directory;
    if (welcome->directory) {
        hosts_replace(uplink->hosts, welcome->directory);
    } else if (present && present->version == welcome->change->before) {
        struct directory next = hosts_changed(uplink->hosts, welcome->change, &arena);
        hosts_replace(uplink->hosts, &next);
    } else {
        say_hello(line);
        return;
    }
    uplink->handlers->directory_changed(uplink->context);
}

static void follow(struct line *line, const struct welcome *welcome)
{
    struct uplink *uplink = line->uplink;
    uplink->clock_offset_us = welcome->now_us - clock_monotonic_us();
    if (uplink->hosts)
        clock_set_steady(welcome->steady_us);
    if (uplink->hosts && (welcome->directory || welcome->change))
        take_directory(line, welcome);
    if (uplink->followed == line || (uplink->hosts && !uplink->hosts->directory))
        return;
    log_info("connected to the controller at %s", line->address);
    uplink->followed = line;
    line->connection = ++uplink->connections;
    uplink->handlers->connected(uplink->context);
}

static void take_welcome(struct line *line, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct uplink *uplink = line->uplink;
    struct error error;
    const struct welcome *welcome = message_decode_reply(message, &welcome_type, &arena, &error);
    if (!welcome) {
        log_error("the controller does not welcome this host: %s", error.message);
        return;
    }
    if (!line->is_up)
        return;
    uint64_t connections = uplink->connections;
    if (!line->welcome)
        line->connection = ++uplink->connections;
    struct welcome standing = *welcome;
    standing.directory = NULL;
    standing.change = NULL;
    free(line->welcome);
    line->welcome = wire_clone(&welcome_type, &standing);
    uplink->newest_epoch = MAX(uplink->newest_epoch, welcome->epoch);
    if (uplink->witness)
        witness_attend(uplink->witness, (size_t)(line - uplink->lines), welcome->witness_at,
                       line->key);

    drop_if_out_of_control(uplink);
    if (is_in_control(line))
        follow(line, welcome);
    if (uplink->connections == connections)
        return;
    for (struct request *request = uplink->requests; request; request = request->hh.next)
        if (line_for(request) == line && request->sent_on != line->connection)
            transmit(request);
}

static void answer_farewell(struct line *line, const struct message *farewell)
{
    SCOPED_BUFFER(storage);
    struct message ack =
        message_reply(farewell->envelope.id, &ack_type, &(struct ack){ 0 }, &storage);
    bus_socket_send(line->socket, NULL, &ack);
}

/* Whatever a controller says once it has lost control is passed over. */
static void on_frames(void *owner, const struct frames *frames)
{
    struct line *line = owner;
    struct uplink *uplink = line->uplink;
    struct message message;
    struct error error;
    line->silent_hellos = 0;
    if (frames_parse(frames, NULL, &message, &error) < 0) {
        log_warning("from the controller: %s", error.message);
    } else if (message.type == &farewell_type) {
        answer_farewell(line, &message);
    } else if (!message.envelope.is_reply) {
        if (line == uplink->followed || uplink->line_count == 1)
            uplink->handlers->command(uplink->context, &message);
    } else if (message.envelope.id == line->hello_id) {
        take_welcome(line, &message);
    } else {
        struct request *request = find(uplink, message.envelope.id);
        if (request && (line == line_for(request) || (!line->welcome && !line_for(request))))
            answer(request, &message);
    }
}

static void on_handshake(void *owner, enum handshake outcome)
{
    struct line *line = owner;
    bool is_up = outcome == HANDSHAKE_DONE;
    free(line->welcome);
    line->welcome = NULL;
    line->is_up = is_up;
    line->was_refused = !is_up && (line->was_refused || outcome != HANDSHAKE_NONE);
    drop_if_out_of_control(line->uplink);
    if (is_up) {
        line->hello_id = ++line->uplink->last_id;
        say_hello(line);
    }
}

static int open_socket(struct line *line, struct error *error)
{
    const struct uplink *uplink = line->uplink;
    bus_socket_destroy(&line->socket);
    on_handshake(line, HANDSHAKE_NONE);
    line->silent_hellos = 0;
    line->was_refused = false;
    line->socket = bus_socket_new(uplink->bus, ZMQ_DEALER, on_frames, line);
    bus_socket_set(line->socket, ZMQ_IMMEDIATE, 1); /* nothing queues for a later controller */
    bus_socket_set(line->socket, ZMQ_SNDHWM, 0);    /* the door bounds what is open */
    bus_socket_set(line->socket, ZMQ_RECONNECT_IVL, FIRST_RECONNECT_MS);
    bus_socket_set(line->socket, ZMQ_RECONNECT_IVL_MAX, SLOWEST_RECONNECT_MS);
    bus_socket_watch_handshakes(line->socket, on_handshake);
    return bus_socket_connect(line->socket, line->address, uplink->passport, line->key, error);
}

static void open_again(struct line *line)
{
    struct error error;
    if (open_socket(line, &error) < 0)
        log_error("%s", error.message);
}

void uplink_knock_again(struct uplink *uplink)
{
    for (size_t i = 0; i < uplink->line_count; i++)
        if (uplink->lines[i].was_refused)
            open_again(&uplink->lines[i]);
}

/* Another cluster refuses this one's key until it has the link too, and libzmq takes that as final.
 */
static void greet(struct line *line)
{
    bool is_peer = !line->uplink->hosts;
    if (is_peer && line->was_refused) {
        open_again(line);
        return;
    }
    if (line->silent_hellos++ < (is_peer ? SILENT_PEER_HELLOS : SILENT_HELLOS)) {
        if (line->is_up)
            say_hello(line);
        return;
    }
    if (!is_peer || line->is_up) /* that a cluster is down has been said once */
        log_warning("no word from the controller at %s: it is down, or one of us has the wrong key",
                    line->address);
    open_again(line);
}

static void on_hello_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct uplink *uplink = CONTAINER_OF(timer, struct uplink, hello);
    for (size_t i = 0; i < uplink->line_count; i++)
        greet(&uplink->lines[i]);
}

struct uplink *uplink_new(const struct bus *bus, const struct passport *passport,
                          struct hosts *hosts, const struct uplink_handlers *handlers,
                          void *context, struct error *error)
{
    struct uplink *uplink = xmalloc(sizeof *uplink);
    *uplink = (struct uplink){
        .bus = bus,
        .passport = passport,
        .hosts = hosts,
        .handlers = handlers,
        .context = context,
        .lines = { { uplink, passport->controller, passport->controller_key, .socket = NULL },
                   { uplink, passport->standby, passport->standby_key, .socket = NULL } },
        .line_count = passport->standby ? 2 : 1,
        .witness = hosts && passport->standby ? witness_new(bus, passport) : NULL,
        .told = scales_new(),
        /* So that a late reply to this daemon's last life matches nothing in this one. */
        .last_id = random_u64() >> 1,
        .clock_offset_us = clock_wall_us() - clock_monotonic_us(),
    };
    double seconds = hosts ? HELLO_SECONDS : PEER_HELLO_SECONDS;
    ev_timer_init(&uplink->hello, on_hello_timer, seconds, seconds);
    ev_timer_start(bus->loop, &uplink->hello);
    for (size_t i = 0; uplink && i < uplink->line_count; i++)
        if (open_socket(&uplink->lines[i], error) < 0)
            uplink_destroy(&uplink);
    return uplink;
}

void uplink_destroy(struct uplink **pointer)
{
    struct uplink *uplink = *pointer;
    if (!uplink)
        return;
    *pointer = NULL;
    while (uplink->requests)
        uplink_forget(uplink, uplink->requests->message.envelope.id);
    ev_timer_stop(uplink->bus->loop, &uplink->hello);
    witness_destroy(&uplink->witness);
    scales_release(uplink->told);
    for (size_t i = 0; i < uplink->line_count; i++) {
        bus_socket_destroy(&uplink->lines[i].socket);
        free(uplink->lines[i].welcome);
    }
    free(uplink);
}
