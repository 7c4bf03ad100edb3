/* The server's dealings with linked clusters. It keeps a connection to each one's controllers, as a
 * door does to its own, while they connect to the hub. Nothing here waits for another cluster. */
#pragma once

#include "controller/core/core.h"
#include "controller/server/incoming.h"

struct liaison;
struct server;

struct liaison *liaison_new(struct server *server);
void liaison_destroy(struct liaison **liaison); /* after the server's users */

/* In each round: makes the connections those of the core's links and tells it how they stand, and
 * later sends what has become durable. */
void liaison_follow_core(struct liaison *liaison);
void liaison_flush(struct liaison *liaison);

/* Tells the linked clusters if this one's controllers or their keys have changed. */
void liaison_follow_roster(struct liaison *liaison);
const char *
liaison_find_absent(const struct liaison *liaison); /* one that would not hear, or NULL */

/* Takes a link_join. */
struct visit;
int liaison_admit(const struct visit *visit, const void *body, struct error *error);

/* That cluster has connected to the hub. */
void liaison_heard_from(struct liaison *liaison, const char *cluster);

/* Requests that are for a linked cluster, that come from one's users, or that are about the links.
 */
bool liaison_takes(const struct incoming *request);
int liaison_ask(struct liaison *liaison, const struct incoming *request, struct error *error);

/* The core's effects. */
void liaison_tell(void *server, const char *cluster, const struct wire_type *type,
                  const void *body);
void liaison_forward(void *server, const char *cluster, const struct request *request);
