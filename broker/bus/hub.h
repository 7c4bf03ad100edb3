/* The controller's end of the bus: a ROUTER for the daemons and a PUB for events, under CURVE.
 * It admits only the directory's keys, answers hello by itself, and passes on nothing that
 * access_check refuses. */
#pragma once

#include "broker/bus/hosts.h"
#include "broker/bus/socket.h"
#include "broker/local/access.h"
#include "broker/local/message.h"

#include <ev.h>

/* A request under the key of a token. Many may hold one, so a guest has no seat. */
struct guest_request {
    struct bytes key;
    struct route route;
    struct message message;
};

struct hub_handlers {
    /* `host` numbers the sender's host. Both stay good when the directory is replaced. The body is
     * not yet decoded. */
    void (*request)(void *context, uint32_t host, const struct sender *sender,
                    const struct message *message);
    /* The host has spoken on a new connection: what was sent to the old one may be lost. */
    void (*reconnected)(void *context, uint32_t host);
    /* May give a user more roles, before their message is held against its schema. Or NULL. */
    void (*grant)(void *context, struct sender *sender);
    void (*guest)(void *context, const struct guest_request *guest);
};

struct hub;

/* Borrows the passport. Copies the directory, and gives it its version. */
struct hub *hub_new(struct ev_loop *loop, const struct passport *passport,
                    const struct directory *directory, uint32_t operator_uid,
                    const struct hub_handlers *handlers, void *context, struct error *error);
void hub_destroy(struct hub **hub);
/* If the directory differs, every daemon gets it at once. Those that stay keep their connections.
 * Its invitations are admitted as guests, and not passed on.
 */
void hub_reconfigure(struct hub *hub, const struct directory *directory, uint32_t operator_uid);

/* Copies the controllers of linked clusters, in place of the earlier ones. They are admitted like
 * hosts, and have numbers like them, but get no directory and are in none. */
void hub_admit_peers(struct hub *hub, const struct host *peers, size_t count);

/* What the daemons are told of this controller. A new hub is idle. */
struct hub_standing {
    bool serves;
    uint64_t epoch;
    const char *trouble, *witness; /* either may be NULL */
};

/* Copies it. If it differs, every daemon is told at once. */
void hub_set_standing(struct hub *hub, const struct hub_standing *standing);

const struct host *hub_host(const struct hub *hub, uint32_t host);
size_t hub_host_count(const struct hub *hub); /* all numbers so far are below it */
const struct hosts *hub_directory(const struct hub *hub);

/* These return -1 if there is no such host, or it cannot be written to. */
int hub_find_host(const struct hub *hub, const char *name);
int hub_find_peer(const struct hub *hub, struct bytes key);
int hub_send(struct hub *hub, uint32_t host, const struct message *message);
/* For what nothing else bounds. Fails while `limit` bytes of such wait for that host. */
int hub_send_within(struct hub *hub, uint32_t host, const struct message *message, size_t limit);
void hub_send_to_guest(struct hub *hub, const struct route *route, const struct message *message);

/* Whether that host's daemon has spoken lately. */
bool hub_hears(const struct hub *hub, const char *name);
/* Likewise, and its connection is still open; which only a send can tell. */
bool hub_reaches(struct hub *hub, const char *name);

void hub_publish(struct hub *hub, struct bytes events); /* an encoded events message */

/* While paused no request is read, which is how a busy store pushes back. */
void hub_pause(struct hub *hub, bool paused);

/* A daemon's socket drops what it has not read when its connection closes. So this blocks until
 * every host has read all that was sent to it, or has gone; requests are passed over meanwhile. A
 * host that hangs is given up, the asker of the shutdown only when its command has. */
#define NO_ASKER UINT32_MAX
void hub_take_leave(struct hub *hub, uint32_t asker);
