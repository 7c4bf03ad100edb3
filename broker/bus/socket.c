#include "broker/bus/socket.h"

#include "broker/bus/guarded_blocks.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "broker/runtime/soon.h"

#include <errno.h>
#include <sodium.h>

enum {
    MESSAGES_PER_TURN = 256,
    LISTEN_BACKLOG = 4096,
    CURVE_OVERHEAD = 1024,
    TCP_PATIENCE_MS = 30000,
    ENFORCE_ZAP_DOMAIN = 93, /* without it libzmq admits everyone when no handler is bound */
    CONNECTION_EVENTS =
        ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED,
    BROKEN_HANDSHAKES = ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL,
};

struct bus_socket {
    const struct bus *bus;
    void *zmq;
    ev_io edge;
    ev_idle more;
    struct soon recheck;
    frames_handler *handler;
    void *owner;
    struct bus_socket *monitor;
    connection_handler *on_connection;
    handshake_handler *on_handshake;
    int share; /* of one turn of the loop, in messages */
    bool paused;
};

static void must(bool done, const char *what)
{
    if (!done) {
        log_error("libzmq cannot %s: %s", what, zmq_strerror(errno));
        abort();
    }
}

void bus_open(struct bus *bus, struct ev_loop *loop)
{
    guarded_blocks_start();
    *bus = (struct bus){ .loop = loop, .context = zmq_ctx_new() };
    must(bus->context, "start");
}

void bus_close(struct bus *bus)
{
    while (zmq_ctx_term(bus->context) < 0 && errno == EINTR)
        continue;
}

static bool receive_one(struct bus_socket *socket, frames_handler *handler)
{
    zmq_msg_t held[MAX_FRAMES];
    struct frames frames = { 0 };
    bool more = true, too_long = false;
    while (more) {
        if (frames.count == MAX_FRAMES) {
            zmq_msg_close(&held[--frames.count]);
            too_long = true;
        }
        zmq_msg_t *part = &held[frames.count];
        zmq_msg_init(part);
        if (zmq_msg_recv(part, socket->zmq, ZMQ_DONTWAIT) < 0) {
            if (errno == EINTR)
                continue;
            break;
        }
        frames.parts[frames.count++] = bytes_of(zmq_msg_data(part), zmq_msg_size(part));
        more = zmq_msg_more(part);
    }
    if (!more && !too_long) {
        frames.user_id = zmq_msg_gets(&held[frames.count - 1], "User-Id");
        handler(socket->owner, &frames);
    }
    for (size_t i = 0; i < frames.count; i++)
        zmq_msg_close(&held[i]);
    return !more;
}

/* The descriptor signals edges only, so the socket must be read until it is empty: at once, or on
 * the next turn of the loop if it has had its share of this one. */
static void receive(void *context)
{
    struct bus_socket *socket = context;
    if (ev_is_active(&socket->more))
        return;
    for (int i = 0; i < socket->share; i++) {
        if (socket->paused)
            return;
        if (!receive_one(socket, socket->handler)) {
            soon_cancel(&socket->recheck);
            return;
        }
    }
    ev_idle_start(socket->bus->loop, &socket->more);
}

static void on_edge(struct ev_loop *loop, ev_io *watcher, int events)
{
    receive(CONTAINER_OF(watcher, struct bus_socket, edge));
}

static void on_next_turn(struct ev_loop *loop, ev_idle *watcher, int events)
{
    ev_idle_stop(loop, watcher);
    receive(CONTAINER_OF(watcher, struct bus_socket, more));
}

/* Any call on the socket may use up an edge. */
static void touched(struct bus_socket *socket)
{
    if (socket->handler)
        soon_schedule(&socket->recheck);
}

struct bus_socket *bus_socket_new(const struct bus *bus, int type, frames_handler *handler,
                                  void *owner)
{
    struct bus_socket *socket = xmalloc(sizeof *socket);
    *socket = (struct bus_socket){
        .bus = bus, .handler = handler, .owner = owner, .share = MESSAGES_PER_TURN
    };
    socket->zmq = zmq_socket(bus->context, type);
    must(socket->zmq, "make a socket");

    int fd;
    int64_t largest = MAX_MESSAGE + CURVE_OVERHEAD;
    must(zmq_getsockopt(socket->zmq, ZMQ_FD, &fd, &(size_t){ sizeof fd }) == 0, "be watched");
    bus_socket_set(socket, ZMQ_LINGER, 0);
    bus_socket_set(socket, ZMQ_TCP_MAXRT, TCP_PATIENCE_MS);
    bus_socket_set_bytes(socket, ZMQ_MAXMSGSIZE, bytes_of(&largest, sizeof largest));
    if (type == ZMQ_ROUTER) {
        bus_socket_set(socket, ZMQ_ROUTER_MANDATORY, 1);
        bus_socket_set(socket, ZMQ_ROUTER_HANDOVER, 1);
    }

    ev_io_init(&socket->edge, on_edge, fd, EV_READ);
    ev_idle_init(&socket->more, on_next_turn);
    ev_set_priority(&socket->more, EV_MAXPRI); /* a lower one would wait for the loop to be idle */
    soon_init(&socket->recheck, bus->loop, SOON_WRITE, receive, socket);
    if (handler)
        bus_socket_pause(socket, false);
    return socket;
}

void bus_socket_destroy(struct bus_socket **pointer)
{
    struct bus_socket *socket = *pointer;
    if (!socket)
        return;
    *pointer = NULL;
    if (socket->monitor)
        zmq_socket_monitor(socket->zmq, NULL, 0);
    bus_socket_destroy(&socket->monitor);
    bus_socket_pause(socket, true);
    zmq_close(socket->zmq);
    free(socket);
}

void bus_socket_set(struct bus_socket *socket, int option, int value)
{
    bus_socket_set_bytes(socket, option, bytes_of(&value, sizeof value));
}

void bus_socket_set_bytes(struct bus_socket *socket, int option, struct bytes value)
{
    must(zmq_setsockopt(socket->zmq, option, value.data, value.size) == 0, "set an option");
}

void bus_socket_set_share(struct bus_socket *socket, int messages)
{
    socket->share = messages;
}

void bus_socket_pause(struct bus_socket *socket, bool paused)
{
    socket->paused = paused;
    if (paused) {
        ev_io_stop(socket->bus->loop, &socket->edge);
        ev_idle_stop(socket->bus->loop, &socket->more);
        soon_cancel(&socket->recheck);
    } else {
        ev_io_start(socket->bus->loop, &socket->edge);
        touched(socket);
    }
}

void bus_socket_receive_for(struct bus_socket *socket, int64_t duration_us, frames_handler *handler)
{
    zmq_pollitem_t item = { .socket = socket->zmq, .events = ZMQ_POLLIN };
    int64_t until_us = clock_monotonic_us() + duration_us;
    for (int64_t left_us = duration_us; left_us > 0; left_us = until_us - clock_monotonic_us())
        if (zmq_poll(&item, 1, left_us / 1000 + 1) > 0)
            receive_one(socket, handler);
    touched(socket);
}

static void on_monitor_event(void *owner, const struct frames *frames)
{
    struct bus_socket *socket = owner;
    uint16_t event;
    memcpy(&event, frames->parts[0].data, sizeof event);
    if (socket->on_handshake) {
        socket->on_handshake(socket->owner, event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED ? HANDSHAKE_DONE
                                            : event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH
                                                ? HANDSHAKE_REFUSED
                                            : event & BROKEN_HANDSHAKES ? HANDSHAKE_BROKEN
                                                                        : HANDSHAKE_NONE);
        return;
    }
    FREED char *endpoint = xstrndup((const char *)frames->parts[1].data, frames->parts[1].size);
    socket->on_connection(socket->owner, endpoint, event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED);
}

static void monitor(struct bus_socket *socket, int events)
{
    FREED char *address = xasprintf("inproc://monitor-%llx", (unsigned long long)random_u64());
    socket->monitor = bus_socket_new(socket->bus, ZMQ_PAIR, on_monitor_event, socket);
    bus_socket_set(socket->monitor, ZMQ_RCVHWM, 0); /* a full queue would block the I/O thread */
    must(zmq_socket_monitor(socket->zmq, address, events) == 0 &&
             zmq_connect(socket->monitor->zmq, address) == 0,
         "watch a socket");
}

void bus_socket_watch(struct bus_socket *socket, connection_handler *handler)
{
    socket->on_connection = handler;
    monitor(socket, CONNECTION_EVENTS);
}

void bus_socket_watch_handshakes(struct bus_socket *socket, handshake_handler *handler)
{
    socket->on_handshake = handler;
    monitor(socket, CONNECTION_EVENTS | BROKEN_HANDSHAKES | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
}

/* With this option on, libzmq binds an IPv4 address as a mapped one, which not every host allows.
 */
static void choose_family(struct bus_socket *socket, const char *address)
{
    bus_socket_set(socket, ZMQ_IPV6, strchr(address, '[') != NULL);
}

int bus_socket_listen(struct bus_socket *socket, const char *address,
                      const struct passport *passport, const char *domain, struct error *error)
{
    choose_family(socket, address);
    bus_socket_set(socket, ZMQ_BACKLOG, LISTEN_BACKLOG);
    bus_socket_set(socket, ZMQ_CURVE_SERVER, 1);
    bus_socket_set_bytes(socket, ZMQ_CURVE_SECRETKEY, bytes_of(passport->secret_key, KEY_SIZE));
    bus_socket_set_bytes(socket, ZMQ_ZAP_DOMAIN, bytes_of_text(domain));
    bus_socket_set(socket, ENFORCE_ZAP_DOMAIN, 1);
    if (zmq_bind(socket->zmq, address) < 0)
        return fail(error, ERROR_CODE_SYSTEM, "cannot listen at %s: %s", address,
                    zmq_strerror(errno));
    touched(socket);
    return 0;
}

int bus_socket_connect(struct bus_socket *socket, const char *address,
                       const struct passport *passport, const uint8_t *server_key,
                       struct error *error)
{
    /* Whoever knows a route can take it over, so each connection has one that nobody can guess. */
    struct route route;
    randombytes_buf(route.bytes, sizeof route.bytes);
    route.bytes[0] |= 1; /* libzmq keeps those that begin with zero for itself */
    bus_socket_set_bytes(socket, ZMQ_ROUTING_ID, bytes_of(route.bytes, sizeof route.bytes));

    choose_family(socket, address);
    bus_socket_set_bytes(socket, ZMQ_CURVE_SERVERKEY, bytes_of(server_key, KEY_SIZE));
    bus_socket_set_bytes(socket, ZMQ_CURVE_PUBLICKEY, bytes_of(passport->public_key, KEY_SIZE));
    bus_socket_set_bytes(socket, ZMQ_CURVE_SECRETKEY, bytes_of(passport->secret_key, KEY_SIZE));
    touched(socket);
    if (zmq_connect(socket->zmq, address) < 0)
        return fail(error, ERROR_CODE_SYSTEM, "cannot connect to %s: %s", address,
                    zmq_strerror(errno));
    return 0;
}

void bus_socket_disconnect(struct bus_socket *socket, const char *address)
{
    zmq_disconnect(socket->zmq, address);
    touched(socket);
}

void bus_socket_bind_within(struct bus_socket *socket, const char *address)
{
    must(zmq_bind(socket->zmq, address) == 0, "bind within the process");
}

static int send_part(struct bus_socket *socket, struct bytes part, bool more)
{
    int sent;
    do
        sent = zmq_send(socket->zmq, part.data, part.size, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0));
    while (sent < 0 && errno == EINTR);
    return sent;
}

static int send_parts(struct bus_socket *socket, const struct bytes *parts, size_t count, bool more)
{
    touched(socket);
    if (send_part(socket, parts[0], count > 1 || more) < 0) {
        /* A send looks at news from the I/O thread only now and then; asking for events makes it.
         */
        int events;
        zmq_getsockopt(socket->zmq, ZMQ_EVENTS, &events, &(size_t){ sizeof events });
        if (send_part(socket, parts[0], count > 1 || more) < 0)
            return -1;
    }
    int result = 0;
    for (size_t i = 1; i < count; i++)
        if (send_part(socket, parts[i], i + 1 < count || more) < 0)
            result = -1;
    return result;
}

int bus_socket_send_frames(struct bus_socket *socket, const struct bytes *parts, size_t count)
{
    return send_parts(socket, parts, count, false);
}

static void on_parcel_sent(void *data, void *hint)
{
    struct parcel *parcel = hint;
    parcel_release(&parcel);
}

int bus_socket_send_parcel(struct bus_socket *socket, const struct route *route,
                           const struct envelope *envelope, struct parcel *body)
{
    SCOPED_BUFFER(head);
    wire_encode(&envelope_type, envelope, &head);
    struct bytes parts[] = { bytes_of(route, ROUTE_SIZE), buffer_bytes(&head) };
    if (send_parts(socket, route ? parts : parts + 1, route ? 2 : 1, true) < 0)
        return -1;
    zmq_msg_t part;
    parcel_hold(body);
    must(zmq_msg_init_data(&part, body->data, body->size, on_parcel_sent, body) == 0,
         "take a message");
    int sent;
    do
        sent = zmq_msg_send(&part, socket->zmq, ZMQ_DONTWAIT);
    while (sent < 0 && errno == EINTR);
    zmq_msg_close(&part);
    return sent < 0 ? -1 : 0;
}

int bus_socket_send_within(struct bus_socket *socket, const struct route *route,
                           const struct message *message, struct scales *scales, size_t limit)
{
    if (scales_read(scales) >= limit || message->body.size > MAX_MESSAGE)
        return -1;
    OWNED(parcel_release) struct parcel *body = parcel_new(scales, message->body);
    return bus_socket_send_parcel(socket, route, &message->envelope, body);
}

int bus_socket_send(struct bus_socket *socket, const struct route *route,
                    const struct message *message)
{
    SCOPED_BUFFER(envelope);
    wire_encode(&envelope_type, &message->envelope, &envelope);
    struct bytes parts[] = { bytes_of(route, ROUTE_SIZE), buffer_bytes(&envelope), message->body };
    return route ? bus_socket_send_frames(socket, parts, 3)
                 : bus_socket_send_frames(socket, parts + 1, 2);
}

int frames_parse(const struct frames *frames, struct route *route, struct message *out,
                 struct error *error)
{
    const struct bytes *parts = frames->parts;
    *out = (struct message){ 0 };
    if (frames->count != (route ? 3 : 2) || (route && parts[0].size != ROUTE_SIZE))
        return fail(error, ERROR_CODE_MALFORMED,
                    "a message is an envelope and a body, under a routing id of %d bytes",
                    ROUTE_SIZE);
    if (route)
        memcpy(route->bytes, parts++->data, ROUTE_SIZE);
    return message_parse(parts[0], parts[1], out, error);
}
