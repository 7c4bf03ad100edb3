#include "broker/tree/peers.h"

#include "broker/bus/zap.h"
#include "broker/local/access.h"
#include "broker/runtime/log.h"
#include "broker/runtime/soon.h"

#include <assert.h>
#include <uthash.h>
#include <utlist.h>

#define IDLE_SECONDS 300.0

enum { QUEUED_PER_CHILD = 4096 };

static const struct route self;

struct child {
    struct route route;
    char *address;
    uint8_t key[KEY_SIZE];
    bool used, lost, is_revoked;
    UT_hash_handle by_route, by_address;
};

struct letter_to_self {
    struct letter_to_self *prev, *next;
    bool downwards;
    struct message message;
    uint8_t body[];
};

/* It outlives its user's trees and connections, as what they have queued does. */
struct backlog {
    uint32_t uid;
    struct scales *scales;
    struct backlog *next;
};

struct peers {
    const struct bus *bus;
    const struct passport *passport;
    const struct hosts *hosts;
    const struct peers_handlers *handlers;
    void *context;

    struct zap *zap;
    struct bus_socket *parents, *children; /* one ROUTER each, however many there are */
    struct child *by_route, *by_address;
    uint64_t routes_made;
    struct letter_to_self *letters;
    struct backlog *backlogs;
    struct soon read_letters, bury;
    ev_timer sweep;
};

static struct child *child_at(const struct peers *peers, const struct route *route)
{
    struct child *child;
    HASH_FIND(by_route, peers->by_route, route, sizeof *route, child);
    return child;
}

static struct child *child_with_address(const struct peers *peers, const char *address)
{
    struct child *child;
    HASH_FIND(by_address, peers->by_address, address, strlen(address), child);
    return child;
}

static void remove_child(struct peers *peers, struct child *child)
{
    assert(peers->by_route && peers->by_address);
    bus_socket_disconnect(peers->children, child->address);
    HASH_DELETE(by_route, peers->by_route, child);
    HASH_DELETE(by_address, peers->by_address, child);
    free(child->address);
    free(child);
}

static void lose(struct peers *peers, struct child *child)
{
    if (child) {
        child->lost = true;
        soon_schedule(&peers->bury);
    }
}

static void bury_lost_children(void *context)
{
    struct peers *peers = context;
    struct child *child, *next;
    HASH_ITER (by_route, peers->by_route, child, next) {
        if (!child->lost)
            continue;
        struct route route = child->route;
        remove_child(peers, child);
        peers->handlers->child_lost(peers->context, &route);
    }
}

static void on_sweep(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct peers *peers = CONTAINER_OF(timer, struct peers, sweep);
    for (struct child *child = peers->by_route; child; child = child->by_route.next) {
        if (!child->used)
            lose(peers, child);
        child->used = false;
    }
    if (!peers->by_route)
        ev_timer_stop(loop, timer);
}

static void on_connection(void *owner, const char *endpoint, bool is_up)
{
    if (!is_up)
        lose(owner, child_with_address(owner, endpoint));
}

static bool parse(const struct frames *frames, struct route *route, struct message *message)
{
    struct error error;
    if (frames_parse(frames, route, message, &error) == 0 &&
        access_check(message->type, ROLE_DAEMON, ROLE_DAEMON, &error) == 0)
        return true;
    log_debug("from a peer: %s", error.message);
    return false;
}

/* A child proved its key in the handshake, and its route is of our own making. */
static void on_child_frames(void *owner, const struct frames *frames)
{
    struct peers *peers = owner;
    struct route route;
    struct message message;
    const struct child *child = parse(frames, &route, &message) ? child_at(peers, &route) : NULL;
    if (child && !child->is_revoked)
        peers->handlers->from_child(peers->context, &route, &message);
}

static void on_parent_frames(void *owner, const struct frames *frames)
{
    struct peers *peers = owner;
    struct route route;
    struct message message;
    uint64_t connection;
    uint8_t key[KEY_SIZE];
    if (zap_sender(peers->zap, frames, &connection) && zap_key(frames, key) &&
        parse(frames, &route, &message) && !route_equal(&route, &self))
        peers->handlers->from_parent(peers->context, &route, key, &message);
}

int peers_reach(struct peers *peers, const char *node, struct route *route, struct error *error)
{
    if (peers->parents && strcmp(node, peers->passport->name) == 0) {
        *route = self;
        return 0;
    }
    const struct host *host = hosts_named(peers->hosts, node);
    if (!host || !host->address || host->key.size != KEY_SIZE)
        return fail(error, ERROR_CODE_NODE_NAME, "%s is not in the directory of hosts", node);
    struct child *child = child_with_address(peers, host->address);
    if (child) {
        *route = child->route;
        return 0;
    }

    if (!peers->children) {
        peers->children = bus_socket_new(peers->bus, ZMQ_ROUTER, on_child_frames, peers);
        bus_socket_set(peers->children, ZMQ_SNDHWM, QUEUED_PER_CHILD);
        bus_socket_watch(peers->children, on_connection);
    }
    *route = (struct route){ .bytes = { 1 } };
    peers->routes_made++;
    memcpy(route->bytes + 1, &peers->routes_made, sizeof peers->routes_made);
    bus_socket_set_bytes(peers->children, ZMQ_CONNECT_ROUTING_ID, bytes_of(route, sizeof *route));
    if (bus_socket_connect(peers->children, host->address, peers->passport, host->key.data, error) <
        0)
        return -1;
    child = xmalloc(sizeof *child);
    *child = (struct child){ .route = *route, .address = xstrdup(host->address), .used = true };
    memcpy(child->key, host->key.data, KEY_SIZE);
    HASH_ADD(by_route, peers->by_route, route, sizeof *route, child);
    HASH_ADD_KEYPTR(by_address, peers->by_address, child->address, strlen(child->address), child);
    if (!ev_is_active(&peers->sweep))
        ev_timer_again(peers->bus->loop, &peers->sweep);
    return 0;
}

void peers_review_keys(struct peers *peers)
{
    for (struct child *child = peers->by_route; child; child = child->by_route.next) {
        child->is_revoked = !hosts_with_key(peers->hosts, bytes_of(child->key, KEY_SIZE));
        if (child->is_revoked)
            lose(peers, child);
    }
}

void peers_abandon(struct peers *peers, const struct route *child)
{
    lose(peers, child_at(peers, child));
}

static void write_to_self(struct peers *peers, const struct message *message, bool downwards)
{
    struct letter_to_self *letter = xmalloc(sizeof *letter + message->body.size);
    *letter = (struct letter_to_self){ .downwards = downwards, .message = *message };
    letter->message.body.data = memcpy(letter->body, message->body.data, message->body.size);
    DL_APPEND(peers->letters, letter);
    soon_schedule(&peers->read_letters);
}

static void read_letters(void *context)
{
    struct peers *peers = context;
    while (peers->letters) {
        struct letter_to_self *letter = peers->letters;
        DL_DELETE(peers->letters, letter);
        if (letter->downwards)
            peers->handlers->from_parent(peers->context, &self, peers->passport->public_key,
                                         &letter->message);
        else
            peers->handlers->from_child(peers->context, &self, &letter->message);
        free(letter);
    }
}

void peers_send_down(struct peers *peers, const struct route *route, const struct message *message)
{
    struct child *child = child_at(peers, route);
    if (route_equal(route, &self)) {
        write_to_self(peers, message, true);
    } else if (child && !child->lost) {
        child->used = true;
        if (bus_socket_send(peers->children, route, message) < 0)
            lose(peers, child);
    }
}

static struct backlog *find_backlog(const struct peers *peers, uint32_t uid)
{
    struct backlog *backlog;
    LL_SEARCH_SCALAR(peers->backlogs, backlog, uid, uid);
    return backlog;
}

static struct scales *scales_for(struct peers *peers, uint32_t uid)
{
    struct backlog *backlog = find_backlog(peers, uid);
    for (struct backlog *each = peers->backlogs; each && !backlog; each = each->next)
        if (scales_read(each->scales) == 0)
            backlog = each;
    if (!backlog) {
        backlog = xmalloc(sizeof *backlog);
        backlog->scales = scales_new();
        LL_PREPEND(peers->backlogs, backlog);
    }
    backlog->uid = uid;
    return backlog->scales;
}

size_t peers_backlog_of(const struct peers *peers, uint32_t uid)
{
    const struct backlog *backlog = find_backlog(peers, uid);
    return backlog ? scales_read(backlog->scales) : 0;
}

void peers_send_down_for(struct peers *peers, uint32_t uid, const struct route *route,
                         const struct message *message, struct parcel **body)
{
    struct child *child = child_at(peers, route);
    if (!child || child->lost) { /* or it is this daemon */
        peers_send_down(peers, route, message);
        return;
    }
    if (!*body)
        *body = parcel_new(scales_for(peers, uid), message->body);
    child->used = true;
    if (bus_socket_send_parcel(peers->children, route, &message->envelope, *body) < 0)
        lose(peers, child);
}

/* If this fails the parent has lost its connection, and will build the branch again. */
void peers_send_up(struct peers *peers, const struct route *parent, const struct message *message)
{
    if (route_equal(parent, &self))
        write_to_self(peers, message, false);
    else
        bus_socket_send(peers->parents, parent, message);
}

struct peers *peers_new(const struct bus *bus, const struct passport *passport,
                        const struct hosts *hosts, const struct peers_handlers *handlers,
                        void *context, struct error *error)
{
    struct peers *peers = xmalloc(sizeof *peers);
    *peers = (struct peers){
        .bus = bus, .passport = passport, .hosts = hosts, .handlers = handlers, .context = context
    };
    soon_init(&peers->read_letters, bus->loop, SOON_GATHER, read_letters, peers);
    soon_init(&peers->bury, bus->loop, SOON_GATHER, bury_lost_children, peers);
    ev_timer_init(&peers->sweep, on_sweep, 0, IDLE_SECONDS);
    if (!passport->listen)
        return peers;

    peers->zap = zap_new(bus, hosts);
    peers->parents = bus_socket_new(bus, ZMQ_ROUTER, on_parent_frames, peers);
    bus_socket_set(peers->parents, ZMQ_SNDHWM, 0); /* the supervisors' windows bound it */
    if (bus_socket_listen(peers->parents, passport->listen, passport, DOMAIN_REQUESTS, error) < 0)
        peers_destroy(&peers);
    return peers;
}

void peers_start(struct peers *peers)
{
    if (peers->zap)
        zap_start(peers->zap);
}

void peers_destroy(struct peers **pointer)
{
    struct peers *peers = *pointer;
    struct letter_to_self *letter, *next;
    if (!peers)
        return;
    *pointer = NULL;
    while (peers->by_route)
        remove_child(peers, peers->by_route);
    DL_FOREACH_SAFE (peers->letters, letter, next)
        free(letter);
    for (struct backlog *backlog = peers->backlogs, *later; backlog; backlog = later) {
        later = backlog->next;
        scales_release(backlog->scales);
        free(backlog);
    }
    soon_cancel(&peers->read_letters);
    soon_cancel(&peers->bury);
    ev_timer_stop(peers->bus->loop, &peers->sweep);
    bus_socket_destroy(&peers->children);
    bus_socket_destroy(&peers->parents);
    zap_destroy(&peers->zap);
    free(peers);
}
