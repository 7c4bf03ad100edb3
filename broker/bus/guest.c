#include "broker/bus/guest.h"

#include "broker/keys/token.h"

#define FIRST_REPEAT_SECONDS 0.05
#define SLOWEST_REPEAT_SECONDS 1.0

enum { MAX_LISTENERS = 2 };

struct attempt {
    struct guest_call *call;
    struct bus_socket *socket;
    enum handshake furthest;
};

struct guest_call {
    struct bus bus;
    struct join_token *token;
    struct attempt attempts[MAX_LISTENERS];
    struct message request;
    struct buffer body;
    ev_timer repeat, end;
    reply_handler *handler;
    void *context;

    struct arena arena;
    const void *reply;
    struct error error;
    bool is_settled;
};

/* A socket's handler may not destroy the socket, and the caller's may. */
static void settle(struct guest_call *call)
{
    call->is_settled = true;
    ev_feed_event(call->bus.loop, &call->end, EV_TIMER);
}

static void explain_silence(struct guest_call *call)
{
    size_t best = call->attempts[1].furthest > call->attempts[0].furthest;
    const char *endpoint = call->token->listeners[best].endpoint;
    switch (call->attempts[best].furthest) {
    case HANDSHAKE_NONE:
        error_set(&call->error, ERROR_CODE_UNREACHABLE,
                  "nothing answers at %s; is sluicectld running, and that port open to this host?",
                  endpoint);
        break;
    case HANDSHAKE_BROKEN:
        error_set(&call->error, ERROR_CODE_DENIED,
                  "whoever answers at %s has not the key that the token names; get a new token",
                  endpoint);
        break;
    case HANDSHAKE_REFUSED:
        error_set(&call->error, ERROR_CODE_DENIED,
                  "the token has expired or is revoked; get another with sluice token");
        break;
    case HANDSHAKE_DONE:
        error_set(&call->error, ERROR_CODE_UNREACHABLE,
                  "the controller at %s does not answer; see scontrol show controllers", endpoint);
        break;
    }
}

static void on_end(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct guest_call *call = CONTAINER_OF(timer, struct guest_call, end);
    if (!call->is_settled)
        explain_silence(call);
    ev_timer_stop(loop, &call->repeat);
    ev_timer_stop(loop, timer);
    for (size_t i = 0; i < MAX_LISTENERS; i++)
        bus_socket_destroy(&call->attempts[i].socket);
    OWNED(arena_release) struct arena arena = call->arena;
    struct error error = call->error;
    call->arena = (struct arena){ 0 };
    call->handler(call->context, call->reply, call->reply ? NULL : &error);
}

static void on_frames(void *owner, const struct frames *frames)
{
    struct guest_call *call = ((struct attempt *)owner)->call;
    struct message message;
    if (call->is_settled)
        return;
    if (frames_parse(frames, NULL, &message, &call->error) == 0) {
        message.body = arena_bytes(&call->arena, message.body);
        call->reply =
            message_decode_reply(&message, call->request.type->reply, &call->arena, &call->error);
    }
    settle(call);
}

/* A standby that is behind may not know the token yet, so one refusal of two proves nothing. */
static void on_handshake(void *owner, enum handshake outcome)
{
    struct attempt *attempt = owner;
    struct guest_call *call = attempt->call;
    attempt->furthest = outcome > attempt->furthest ? outcome : attempt->furthest;
    if (outcome == HANDSHAKE_DONE)
        bus_socket_send(attempt->socket, NULL, &call->request);
    for (size_t i = 0; i < call->token->listeners_count; i++)
        if (call->attempts[i].furthest != HANDSHAKE_REFUSED)
            return;
    explain_silence(call);
    settle(call);
}

static void on_repeat(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct guest_call *call = CONTAINER_OF(timer, struct guest_call, repeat);
    for (size_t i = 0; i < call->token->listeners_count; i++)
        if (call->attempts[i].socket)
            bus_socket_send(call->attempts[i].socket, NULL, &call->request);
    if (timer->repeat < SLOWEST_REPEAT_SECONDS)
        timer->repeat *= 2;
}

struct guest_call *guest_call(struct ev_loop *loop, const struct join_token *token,
                              const struct wire_type *type, const void *request, uint32_t ttl_ms,
                              reply_handler *handler, void *context)
{
    struct guest_call *call = xmalloc(sizeof *call);
    *call = (struct guest_call){ .token = wire_clone(&join_token_type, token),
                                 .handler = handler,
                                 .context = context };
    call->request = message_of(type, request, &call->body);
    call->request.envelope.id = 1;
    bus_open(&call->bus, loop);
    ev_timer_init(&call->repeat, on_repeat, FIRST_REPEAT_SECONDS, FIRST_REPEAT_SECONDS);
    ev_timer_init(&call->end, on_end, ttl_ms / 1000.0, 0);
    ev_timer_start(loop, &call->repeat);
    ev_timer_start(loop, &call->end);

    struct passport passport = token_passport(token);
    for (size_t i = 0; i < token->listeners_count && !call->is_settled; i++) {
        struct attempt *attempt = &call->attempts[i];
        attempt->call = call;
        attempt->socket = bus_socket_new(&call->bus, ZMQ_DEALER, on_frames, attempt);
        bus_socket_set(attempt->socket, ZMQ_IMMEDIATE, 1);
        bus_socket_watch_handshakes(attempt->socket, on_handshake);
        if (bus_socket_connect(attempt->socket, token->listeners[i].endpoint, &passport,
                               token->listeners[i].key.data, &call->error) < 0)
            settle(call);
    }
    return call;
}

void guest_call_destroy(struct guest_call **pointer)
{
    struct guest_call *call = *pointer;
    if (!call)
        return;
    *pointer = NULL;
    ev_timer_stop(call->bus.loop, &call->repeat);
    ev_timer_stop(call->bus.loop, &call->end);
    for (size_t i = 0; i < MAX_LISTENERS; i++)
        bus_socket_destroy(&call->attempts[i].socket);
    bus_close(&call->bus);
    arena_release(&call->arena);
    buffer_release(&call->body);
    free(call->token);
    free(call);
}
