/* What every daemon but the controller embeds: the link to the controller, the door for local
 * clients, and the tree. sluice-broker is this alone; sluiced adds the handlers. */
#pragma once

#include "broker/keys/passport.h"
#include "broker/local/message.h"

#include <ev.h>

/* A tree has reached this node. Its signature and command hash have been checked. */
struct tree_arrival {
    const struct credential *credential; /* its serial is the channel */
    const struct grant *grant;
    struct bytes command;
    uint32_t node; /* this node's index among the step's nodes */
};

/* Arguments are borrowed for the call. */
struct node_handlers {
    /* There is a new connection to the controller, and its directory has come: register. */
    void (*connected)(void *context);
    /* A command from the controller, decoded. Commands and replies come in the order sent. */
    void (*command)(void *context, const struct wire_type *type, const void *body);

    /* Called again for the same channel each time its branch is rebuilt; anything sent either way
     * before that may have been lost. */
    void (*tree_opened)(void *context, const struct tree_arrival *arrival);
    void (*tree_control)(void *context, uint64_t channel, struct bytes step_control);
    /* Unless it is finished, the client may open it again. */
    void (*tree_closed)(void *context, uint64_t channel, bool finished);

    /* For sluice doctor: adds the spool and the cgroups. May be NULL. */
    void (*describe)(void *context, struct arena *arena, struct host_report *report);
};

struct broker;

/* Borrows the passport. `handlers` is NULL on a host that is no compute node. */
struct broker *broker_new(struct ev_loop *loop, const struct passport *passport,
                          const struct node_handlers *handlers, void *context, struct error *error);
void broker_destroy(struct broker **broker);

/* Asks the controller as this daemon, again on each new connection (in the order asked, after
 * `connected` has run), until it is answered. Returns a number for broker_forget. */
uint64_t broker_ask(struct broker *broker, const struct wire_type *type, const void *request,
                    reply_handler *handler, void *context);
void broker_forget(struct broker *broker, uint64_t request);

/* Both are known once `connected` has been called. The clock is the controller's wall clock. */
int64_t broker_now_us(const struct broker *broker);
struct bytes broker_signing_key(const struct broker *broker);

/* Where that host listens for the tree; NULL unless it is a compute node. Good until the loop
 * turns. */
const char *broker_endpoint_of(const struct broker *broker, const char *host);

/* Sends an encoded step_report towards the client. It is dropped if the channel is not open. */
void broker_report(struct broker *broker, uint64_t channel, struct bytes step_report);
