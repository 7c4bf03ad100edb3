#include "broker/door/gate.h"

#include "broker/bus/tunnel.h"
#include "broker/bus/zap.h"
#include "broker/runtime/log.h"
#include "schemas/settings/addresses.h"

#include <sys/socket.h>
#include <uthash.h>

#define RETRY_SECONDS 5.0

enum { MAX_PASSAGES_OF_A_USER = 256, LARGEST_FRAME = MAX_TUNNEL_PIECE + 2048 };

struct passage {
    struct gate *gate;
    uint64_t connection;
    uint8_t key[KEY_SIZE];
    uint32_t uid;
    struct tunnel *tunnel;
    UT_hash_handle hh;
};

/* It has a libzmq context of its own, whose handshakes delay no tree and no request. */
struct gate {
    struct bus bus;
    const struct passport *passport;
    const struct hosts *hosts;
    struct door *door;
    struct zap *zap;
    struct bus_socket *socket;
    struct passage *passages;
    ev_timer retry;
};

static void close_passage(void *owner)
{
    struct passage *passage = owner;
    HASH_DEL(passage->gate->passages, passage);
    tunnel_destroy(&passage->tunnel);
    free(passage);
}

static bool has_room_for(const struct gate *gate, uint32_t uid)
{
    size_t count = 0;
    for (const struct passage *each = gate->passages; each; each = each->hh.next)
        count += each->uid == uid;
    return count < MAX_PASSAGES_OF_A_USER;
}

/* A client that is turned away tries again, as it does while a door restarts. */
static void turn_away(struct gate *gate, const struct route *route)
{
    SCOPED_BUFFER(storage);
    struct message last =
        message_of(&tunnel_piece_type, &(struct tunnel_piece){ .closes = true }, &storage);
    bus_socket_send(gate->socket, route, &last);
}

static void open_passage(struct gate *gate, const struct enrolment *user, uint64_t connection,
                         const struct frames *frames, const struct route *route)
{
    int ends[2];
    if (!has_room_for(gate, user->uid) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
        turn_away(gate, route);
        return;
    }
    struct passage *passage = xmalloc(sizeof *passage);
    *passage = (struct passage){ .gate = gate, .connection = connection, .uid = user->uid };
    zap_key(frames, passage->key);
    passage->tunnel =
        tunnel_new(gate->bus.loop, ends[0], gate->socket, route, close_passage, passage);
    HASH_ADD(hh, gate->passages, connection, sizeof connection, passage);
    door_admit_keyholder(gate->door, ends[1], user->uid, user->gid);
}

static void on_frames(void *owner, const struct frames *frames)
{
    struct gate *gate = owner;
    uint64_t connection;
    struct route route;
    struct message message;
    struct tunnel_piece piece;
    struct error error;
    const struct host *holder = zap_sender(gate->zap, frames, &connection);
    if (!holder || !host_is_users(holder) || frames_parse(frames, &route, &message, &error) < 0 ||
        message.type != &tunnel_piece_type ||
        wire_decode(message.type, message.body, NULL, &piece, &error) < 0)
        return;
    struct passage *passage;
    HASH_FIND(hh, gate->passages, &connection, sizeof connection, passage);
    if (passage)
        tunnel_take(passage->tunnel, &piece);
    else if (piece.opens)
        open_passage(gate, holder->enrolment, connection, frames, &route);
}

static void shut(struct gate *gate)
{
    while (gate->passages)
        close_passage(gate->passages);
    bus_socket_destroy(&gate->socket);
    zap_destroy(&gate->zap);
    if (gate->bus.context)
        bus_close(&gate->bus);
    gate->bus.context = NULL;
}

static void start_listening(struct gate *gate, const struct listener *place)
{
    SCOPED_ARENA(arena);
    struct passport keys = { 0 };
    struct error error;
    int64_t largest = LARGEST_FRAME;
    passport_set_key(&keys, gate->passport->gate_secret);
    bus_open(&gate->bus, gate->bus.loop);
    gate->zap = zap_new(&gate->bus, gate->hosts);
    zap_start(gate->zap);
    gate->socket = bus_socket_new(&gate->bus, ZMQ_ROUTER, on_frames, gate);
    bus_socket_set(gate->socket, ZMQ_SNDHWM, TUNNEL_QUEUE);
    bus_socket_set_bytes(gate->socket, ZMQ_MAXMSGSIZE, bytes_of(&largest, sizeof largest));
    if (bus_socket_listen(gate->socket, endpoint_behind(&arena, place->endpoint), &keys,
                          DOMAIN_USERS, &error) == 0) {
        log_info("users' own keys are taken at %s", place->endpoint);
        return;
    }
    log_error("no user's own key is taken here: %s", error.message);
    shut(gate);
    ev_timer_again(gate->bus.loop, &gate->retry);
}

static const struct listener *place_if_wanted(const struct gate *gate)
{
    const struct directory *directory = gate->hosts->directory;
    const struct host *self = hosts_named(gate->hosts, gate->passport->name);
    if (!self || !self->login || !self->enrolment)
        return NULL;
    for (size_t i = 0; i < directory->hosts_count; i++)
        if (host_is_users(&directory->hosts[i]))
            return self->enrolment->gate;
    return NULL;
}

void gate_review(struct gate *gate)
{
    struct passage *passage, *next;
    const struct listener *place = place_if_wanted(gate);
    ev_timer_stop(gate->bus.loop, &gate->retry);
    if (!place)
        shut(gate);
    else if (!gate->socket)
        start_listening(gate, place);
    HASH_ITER (hh, gate->passages, passage, next)
        if (!hosts_with_key(gate->hosts, bytes_of(passage->key, KEY_SIZE)))
            close_passage(passage);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    gate_review(CONTAINER_OF(timer, struct gate, retry));
}

struct gate *gate_new(struct ev_loop *loop, const struct passport *passport,
                      const struct hosts *hosts, struct door *door)
{
    struct gate *gate = xmalloc(sizeof *gate);
    *gate = (struct gate){ .bus.loop = loop, .passport = passport, .hosts = hosts, .door = door };
    ev_timer_init(&gate->retry, on_retry, 0, RETRY_SECONDS);
    return gate;
}

void gate_destroy(struct gate **gate)
{
    if (!*gate)
        return;
    ev_timer_stop((*gate)->bus.loop, &(*gate)->retry);
    shut(*gate);
    free(*gate);
    *gate = NULL;
}
