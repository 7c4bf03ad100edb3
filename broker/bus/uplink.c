#include "broker/bus/uplink.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"

#include <uthash.h>

#define REPEAT_SECONDS 20.0
#define HELLO_SECONDS 10.0

enum {
    SILENT_HELLOS = 3, /* then the socket is made anew: libzmq can stop retrying for good */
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

struct uplink {
    const struct bus *bus;
    const struct passport *passport;
    struct hosts *hosts;
    const struct uplink_handlers *handlers;
    void *context;

    struct bus_socket *socket;
    bool is_up, welcomed;
    uint64_t connection, last_id, hello_id;
    ev_timer hello;
    unsigned silent_hellos;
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

static void expire(struct request *request)
{
    SCOPED_BUFFER(storage);
    struct error error;
    bool in_doubt = request->sent_on && request->message.type->changes;
    error_set(&error, ERROR_CODE_UNREACHABLE, "no answer from %s; is sluicectld running?%s",
              request->uplink->passport->controller,
              in_doubt ? " The change may have been made: look before you repeat it" : "");
    struct message failure = message_failure(request->message.envelope.id, &error, &storage);
    answer(request, &failure);
}

static void transmit(struct request *request)
{
    struct uplink *uplink = request->uplink;
    if (uplink->welcomed && bus_socket_send(uplink->socket, NULL, &request->message) == 0)
        request->sent_on = uplink->connection;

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

int64_t uplink_now_us(const struct uplink *uplink)
{
    return clock_monotonic_us() + uplink->clock_offset_us;
}

static void say_hello(struct uplink *uplink)
{
    SCOPED_BUFFER(storage);
    const struct directory *directory = uplink->hosts->directory;
    struct hello hello = { .directory_version = directory ? directory->version : 0 };
    struct message message = message_of(&hello_type, &hello, &storage);
    message.envelope.id = uplink->hello_id;
    bus_socket_send(uplink->socket, NULL, &message);
}

static void take_welcome(struct uplink *uplink, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct error error;
    const struct welcome *welcome = message_decode_reply(message, &welcome_type, &arena, &error);
    if (!welcome) {
        log_error("the controller does not welcome this host: %s", error.message);
        return;
    }
    uplink->clock_offset_us = welcome->now_us - clock_monotonic_us();
    if (welcome->directory)
        hosts_replace(uplink->hosts, welcome->directory);
    if (uplink->welcomed || !uplink->is_up || !uplink->hosts->directory)
        return;

    log_info("connected to the controller at %s", uplink->passport->controller);
    uplink->welcomed = true;
    uplink->connection++;
    uplink->handlers->connected(uplink->context);
    for (struct request *request = uplink->requests; request; request = request->hh.next)
        if (request->sent_on != uplink->connection)
            transmit(request);
}

static void on_frames(void *owner, const struct frames *frames)
{
    struct uplink *uplink = owner;
    struct message message;
    struct error error;
    uplink->silent_hellos = 0;
    if (frames_parse(frames, NULL, &message, &error) < 0) {
        log_warning("from the controller: %s", error.message);
    } else if (!message.envelope.is_reply) {
        uplink->handlers->command(uplink->context, &message);
    } else if (message.envelope.id == uplink->hello_id) {
        take_welcome(uplink, &message);
    } else {
        struct request *request = find(uplink, message.envelope.id);
        if (request)
            answer(request, &message);
    }
}

static void on_connection(void *owner, const char *endpoint, bool is_up)
{
    struct uplink *uplink = owner;
    if (uplink->welcomed)
        log_warning("lost the controller at %s", endpoint);
    uplink->welcomed = false;
    uplink->is_up = is_up;
    if (is_up) {
        uplink->hello_id = ++uplink->last_id;
        say_hello(uplink);
    }
}

static int open_socket(struct uplink *uplink, struct error *error)
{
    bus_socket_destroy(&uplink->socket);
    uplink->is_up = uplink->welcomed = false;
    uplink->silent_hellos = 0;
    uplink->socket = bus_socket_new(uplink->bus, ZMQ_DEALER, on_frames, uplink);
    bus_socket_set(uplink->socket, ZMQ_IMMEDIATE, 1); /* nothing queues for a later controller */
    bus_socket_set(uplink->socket, ZMQ_SNDHWM, 0);    /* the door bounds what is open */
    bus_socket_set(uplink->socket, ZMQ_RECONNECT_IVL, FIRST_RECONNECT_MS);
    bus_socket_set(uplink->socket, ZMQ_RECONNECT_IVL_MAX, SLOWEST_RECONNECT_MS);
    bus_socket_watch(uplink->socket, on_connection);
    return bus_socket_connect(uplink->socket, uplink->passport->controller, uplink->passport,
                              uplink->passport->controller_key, error);
}

static void on_hello_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct uplink *uplink = CONTAINER_OF(timer, struct uplink, hello);
    struct error error;
    if (uplink->silent_hellos++ < SILENT_HELLOS) {
        if (uplink->is_up)
            say_hello(uplink);
        return;
    }
    log_warning("no word from the controller at %s: it is down, or one of us has the wrong key",
                uplink->passport->controller);
    if (open_socket(uplink, &error) < 0)
        log_error("%s", error.message);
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
        /* So that a late reply to this daemon's last life matches nothing in this one. */
        .last_id = random_u64() >> 1,
        .clock_offset_us = clock_wall_us() - clock_monotonic_us(),
    };
    ev_timer_init(&uplink->hello, on_hello_timer, HELLO_SECONDS, HELLO_SECONDS);
    ev_timer_start(bus->loop, &uplink->hello);
    if (open_socket(uplink, error) < 0)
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
    bus_socket_destroy(&uplink->socket);
    free(uplink);
}
