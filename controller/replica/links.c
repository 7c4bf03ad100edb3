#include "controller/replica/links.h"

#include "broker/bus/zap.h"
#include "broker/local/access.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"

enum { RECONNECT_MS = 50, FAREWELL_MS = 200 };

struct links {
    struct bus bus;
    const struct passport *passport;
    struct hosts hosts;
    struct zap *zap;
    struct bus_socket *listener, *dialler;
    struct host *other;
    uint64_t other_connection; /* its newest */
    struct route witness;      /* zeroes until it has spoken */
    link_handler *handler;
    void *context;
};

static void on_frames(void *owner, const struct frames *frames)
{
    SCOPED_ARENA(arena);
    struct links *links = owner;
    uint64_t connection;
    struct route route;
    struct message message;
    struct error error;
    const struct host *host = zap_sender(links->zap, frames, &connection);
    if (!host || (host->controller && connection < links->other_connection))
        return;
    if (host->controller)
        links->other_connection = connection;
    unsigned roles = ROLE_DAEMON | (host->controller ? ROLE_CONTROLLER : 0);
    const void *body = NULL;
    if (frames_parse(frames, &route, &message, &error) == 0 &&
        access_check(message.type, roles, ROLE_CONTROLLER, &error) == 0)
        body = message_decode(&message, &arena, &error);
    if (body)
        links->handler(links->context, host, message.type, body, &route);
    else
        log_debug("from %s: %s", host->name, error.message);
}

struct links *links_new(struct ev_loop *loop, const struct passport *passport,
                        link_handler *handler, void *context, struct error *error)
{
    struct links *links = xmalloc(sizeof *links);
    *links = (struct links){ .passport = passport, .handler = handler, .context = context };
    bus_open(&links->bus, loop);
    links->zap = zap_new(&links->bus, &links->hosts);
    links->listener = bus_socket_new(&links->bus, ZMQ_ROUTER, on_frames, links);
    if (bus_socket_listen(links->listener, passport->replication, passport, DOMAIN_REQUESTS,
                          error) < 0)
        links_destroy(&links);
    return links;
}

void links_destroy(struct links **pointer)
{
    struct links *links = *pointer;
    if (!links)
        return;
    *pointer = NULL;
    if (links->dialler)
        bus_socket_set(links->dialler, ZMQ_LINGER, FAREWELL_MS);
    bus_socket_destroy(&links->dialler);
    bus_socket_destroy(&links->listener);
    zap_destroy(&links->zap);
    bus_close(&links->bus);
    hosts_release(&links->hosts);
    free(links->other);
    free(links);
}

void links_redial(struct links *links)
{
    struct error error;
    bus_socket_destroy(&links->dialler);
    if (!links->other)
        return;
    links->dialler = bus_socket_new(&links->bus, ZMQ_DEALER, NULL, NULL);
    bus_socket_set(links->dialler, ZMQ_IMMEDIATE, 1);
    bus_socket_set(links->dialler, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    if (bus_socket_connect(links->dialler, links->other->address, links->passport,
                           links->other->key.data, &error) < 0)
        log_error("%s", error.message);
}

void links_configure(struct links *links, const struct directory *roster, const struct host *other)
{
    hosts_replace(&links->hosts, roster);
    zap_start(links->zap);
    if (other && links->other && text_equal(other->address, links->other->address) &&
        bytes_equal(other->key, links->other->key))
        return;
    free(links->other);
    links->other = other && other->address ? wire_clone(&host_type, other) : NULL;
    links_redial(links);
}

void links_set_witness(struct links *links, const struct route *route)
{
    links->witness = *route;
}

int links_tell_other(struct links *links, const struct wire_type *type, const void *body)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(type, body, &storage);
    return links->dialler ? bus_socket_send(links->dialler, NULL, &message) : -1;
}

void links_tell_witness(struct links *links, const struct wire_type *type, const void *body)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(type, body, &storage);
    if (links->witness.bytes[0])
        bus_socket_send(links->listener, &links->witness, &message);
}
