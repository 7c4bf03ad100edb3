/* A command's connection to its host's door. It connects on first use, connects again when the door
 * restarts, and then repeats the open requests with their tokens, so that none is done twice. */
#pragma once

#include "broker/local/message.h"
#include "broker/runtime/places.h"

#include <ev.h>

/* SLUICE_DOOR if it is set, else that of the local cluster whose settings SLURM_CONF names, else
 * SITE_DOOR; or where that is missing, the user's passport if they have one. For free(). */
char *client_door_path(void);

struct client;

/* With a NULL loop it makes one of its own, which is enough for client_call. */
struct client *client_new(struct ev_loop *loop);
/* What was sent is written first, as far as that needs no waiting. */
void client_destroy(struct client **client);

/* The handler is called once, from the loop: with the reply, a failure, or ERROR_CODE_UNREACHABLE
 * when the time to live has passed. A request that `waits` has none, unless no door was ever found.
 */
void client_ask(struct client *client, const struct wire_type *type, const void *request,
                reply_handler *handler, void *context);

/* Asks, and runs the loop until the answer. The reply lives in the arena, bytes fields included.
 * Not for use inside one of this client's own handlers. */
const void *client_call(struct client *client, const struct wire_type *type, const void *request,
                        struct arena *arena, struct error *error);

/* The two halves of client_call, for work in between. What is begun must be awaited. */
struct call_outcome {
    bool is_known;
    const void *reply;
    struct error error;
};

void client_begin(struct client *client, const struct wire_type *type, const void *request,
                  struct arena *arena, struct call_outcome *outcome);
const void *client_await(struct client *client, const struct call_outcome *outcome,
                         struct error *error);

/* For later requests. The default is SLUICE_TIMEOUT seconds if that is set; else a minute for a
 * change, and 20 seconds for a question. */
void client_set_ttl(struct client *client, uint32_t ttl_ms);
uint32_t client_ttl_for(const struct wire_type *type); /* that default */

/* Later requests go to the primary (1) or the standby (2), and not to the one in control (0). */
void client_set_controller(struct client *client, uint32_t controller);

/* Later requests and messages go to the linked cluster of that name, through this one's controller.
 * NULL, or this cluster's own name, is this one. The default is that of SLURM_WORKING_CLUSTER. */
void client_set_cluster(struct client *client, const char *name);
/* Likewise by its cluster_tag, or zero for this one. Returns the earlier tag. */
uint64_t client_swap_cluster(struct client *client, uint64_t tag);
bool client_is_at_home(const struct client *client); /* no cluster is named */

/* Later requests are answered as for a user who owns nothing and has no rights. */
void client_be_anonymous(struct client *client);

bool client_has_found_door(const struct client *client);

/* A message without a reply. It is lost if the door is away. */
void client_send(struct client *client, const struct wire_type *type, const void *body);

struct client_listener {
    /* A message that is no reply, such as tree_up; decoded, and borrowed for the call. */
    void (*message)(void *context, const struct wire_type *type, const void *body);
    /* The door is back after it went away, and has forgotten this client's trees and its tie. */
    void (*reconnected)(void *context);
};

/* From now on the client keeps trying to reach a door that has gone, for as long as it takes. */
void client_listen(struct client *client, const struct client_listener *listener, void *context);
