/* The connections that trees run over. A daemon connects to its children, and keeps each connection
 * for later trees, since a CURVE handshake costs more than a launch. Its parents connect to it. */
#pragma once

#include "broker/bus/hosts.h"
#include "broker/bus/socket.h"

/* Either end of a connection is known by its route. Zero is this daemon itself, whose messages to
 * itself take no socket. Handlers are only ever called from the loop. */
struct peers_handlers {
    void (*from_parent)(void *context, const struct route *parent, const uint8_t *key,
                        const struct message *message);
    void (*from_child)(void *context, const struct route *child, const struct message *message);
    /* What was sent to it may be lost, and the route is good no more. */
    void (*child_lost)(void *context, const struct route *child);
};

struct peers;

/* Listens for parents if the passport has an address, and admits them from peers_start on. */
struct peers *peers_new(const struct bus *bus, const struct passport *passport,
                        const struct hosts *hosts, const struct peers_handlers *handlers,
                        void *context, struct error *error);
void peers_start(struct peers *peers);
/* Gives up on the children whose keys have left the directory. */
void peers_review_keys(struct peers *peers);
void peers_destroy(struct peers **peers);

/* Connects to the node unless it is connected. Sending may begin at once. */
int peers_reach(struct peers *peers, const char *node, struct route *route, struct error *error);
/* Gives up on a child that has gone silent; child_lost follows. */
void peers_abandon(struct peers *peers, const struct route *child);

void peers_send_down(struct peers *peers, const struct route *route, const struct message *message);
/* For what a user sends at will. Begin with `*body` NULL, pass it again for each child that gets
 * the same message, and then release it. */
void peers_send_down_for(struct peers *peers, uint32_t uid, const struct route *route,
                         const struct message *message, struct parcel **body);
size_t peers_backlog_of(const struct peers *peers, uint32_t uid); /* bytes of that, not yet sent */
void peers_send_up(struct peers *peers, const struct route *parent, const struct message *message);

static inline bool route_equal(const struct route *a, const struct route *b)
{
    return memcmp(a->bytes, b->bytes, ROUTE_SIZE) == 0;
}
