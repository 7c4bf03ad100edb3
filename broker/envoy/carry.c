#include "broker/envoy/carry.h"

#include "broker/bus/tunnel.h"
#include "broker/local/link.h"

#include <poll.h>

/* So that all of a user's commands take the same way while that is open. */
#define HEAD_START_SECONDS 0.5

enum { MAX_GATES = 2, FAREWELL_MS = 2000 };

struct way {
    struct trip *trip;
    const char *endpoint;
    const uint8_t *key;
    struct bus_socket *socket;
};

struct trip {
    struct bus bus;
    struct passport passport;
    int fd; /* until the tunnel or the link has it */
    struct way ways[MAX_GATES], *taken;
    struct tunnel *tunnel;
    ev_timer waiting;
    struct link *link; /* on which each request is refused with this: */
    struct error refusal;
};

static void on_ended(void *owner)
{
    ev_break(((struct trip *)owner)->bus.loop, EVBREAK_ALL);
}

static void on_request(void *owner, const struct message *message)
{
    SCOPED_BUFFER(storage);
    struct trip *trip = owner;
    struct message failure = message_failure(message->envelope.id, &trip->refusal, &storage);
    link_send_message(trip->link, &failure);
}

static void on_closed(void *owner, const struct error *error)
{
    link_destroy(&((struct trip *)owner)->link);
    on_ended(owner);
}

static void refuse_all(struct trip *trip)
{
    static const struct link_handlers handlers = { .message = on_request, .closed = on_closed };
    if (trip->fd >= 0)
        trip->link = link_new(trip->bus.loop, trip->fd, LINK_SERVER, &handlers, trip);
    trip->fd = -1;
}

static void on_frames(void *owner, const struct frames *frames)
{
    struct way *way = owner;
    struct message message;
    struct tunnel_piece piece;
    struct error error;
    if (way == way->trip->taken && frames_parse(frames, NULL, &message, &error) == 0 &&
        message.type == &tunnel_piece_type &&
        wire_decode(message.type, message.body, NULL, &piece, &error) == 0)
        tunnel_take(way->trip->tunnel, &piece);
}

/* When the connection closes, so does the command's; which then comes again, as to any door. */
static void on_handshake(void *owner, enum handshake outcome)
{
    struct way *way = owner;
    struct trip *trip = way->trip;
    if (way == trip->taken) {
        on_ended(trip);
    } else if (outcome == HANDSHAKE_DONE && trip->fd >= 0) {
        trip->taken = way;
        trip->tunnel = tunnel_new(trip->bus.loop, trip->fd, way->socket, NULL, on_ended, trip);
        trip->fd = -1;
    } else if (outcome == HANDSHAKE_REFUSED) {
        error_set(&trip->refusal, ERROR_CODE_DENIED,
                  "the key %s is revoked, or its token has expired or been used; ask an admin for "
                  "a new token",
                  trip->passport.name);
        refuse_all(trip);
    }
}

static void set_out(struct way *way)
{
    struct trip *trip = way->trip;
    way->socket = bus_socket_new(&trip->bus, ZMQ_DEALER, on_frames, way);
    bus_socket_set(way->socket, ZMQ_SNDHWM, TUNNEL_QUEUE);
    bus_socket_watch_handshakes(way->socket, on_handshake);
    if (bus_socket_connect(way->socket, way->endpoint, &trip->passport, way->key, &trip->refusal) <
        0)
        refuse_all(trip);
}

static void on_waiting(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct trip *trip = CONTAINER_OF(timer, struct trip, waiting);
    struct way *second = &trip->ways[1];
    if (trip->fd < 0)
        ev_timer_stop(loop, timer);
    else if (poll(&(struct pollfd){ .fd = trip->fd, .events = POLLRDHUP }, 1, 0) > 0)
        on_ended(trip);
    else if (second->endpoint && !second->socket)
        set_out(second);
}

static int load(struct trip *trip, const char *path, struct arena *arena)
{
    const struct passport *passport = &trip->passport;
    if (passport_load(path, arena, &trip->passport, &trip->refusal) < 0)
        return -1;
    if (!passport->uid || !passport->controller)
        return fail(&trip->refusal, ERROR_CODE_INVALID,
                    "%s is not a user's passport; get one with sluice join", path);
    trip->ways[0] = (struct way){ .trip = trip,
                                  .endpoint = passport->controller,
                                  .key = passport->controller_key };
    trip->ways[1] =
        (struct way){ .trip = trip, .endpoint = passport->standby, .key = passport->standby_key };
    return 0;
}

void envoy_carry(int fd, const char *passport_path)
{
    SCOPED_ARENA(arena);
    struct trip trip = { .fd = fd };
    bus_open(&trip.bus, EV_DEFAULT);
    if (load(&trip, passport_path, &arena) < 0)
        refuse_all(&trip);
    else
        set_out(&trip.ways[0]);
    ev_timer_init(&trip.waiting, on_waiting, HEAD_START_SECONDS, HEAD_START_SECONDS);
    ev_timer_start(trip.bus.loop, &trip.waiting);
    ev_run(trip.bus.loop, 0);

    ev_timer_stop(trip.bus.loop, &trip.waiting);
    tunnel_destroy(&trip.tunnel);
    if (trip.taken)
        bus_socket_set(trip.taken->socket, ZMQ_LINGER, FAREWELL_MS);
    for (size_t i = 0; i < MAX_GATES; i++)
        bus_socket_destroy(&trip.ways[i].socket);
    close_fd(&trip.fd);
    bus_close(&trip.bus);
}
