/* A daemon's connection to the controller. ZeroMQ loses messages without telling, so a request is
 * kept until it is answered, and sent again on each new connection and now and then besides. With
 * a standby it stays connected to both, and follows the one that is in control. */
#pragma once

#include "broker/bus/hosts.h"
#include "broker/bus/socket.h"

struct uplink_handlers {
    /* A new connection has been welcomed: the directory and the clock are known. */
    void (*connected)(void *context);
    /* A message that is no reply. */
    void (*command)(void *context, const struct message *message);
    /* No controller is known to be in control any more. May be NULL. */
    void (*lost)(void *context);
    void (*directory_changed)(void *context); /* needed with `hosts` */
};

/* Gets the reply; when the time to live has passed, a failure of the uplink's own making. */
typedef void answer_handler(void *context, const struct message *reply);

struct uplink;

/* Borrows all, and keeps `hosts` up to date. With NULL for those, it is a controller's connection
 * to another cluster's, from which it takes neither directory nor time, nor any duty as a witness.
 */
struct uplink *uplink_new(const struct bus *bus, const struct passport *passport,
                          struct hosts *hosts, const struct uplink_handlers *handlers,
                          void *context, struct error *error);
void uplink_destroy(struct uplink **uplink);

/* Copies the request, and gives it an id, which it returns, and a token if it has none. With a
 * ttl_ms of zero it waits for ever. */
uint64_t uplink_ask(struct uplink *uplink, const struct message *request, answer_handler *handler,
                    void *context);
/* The same for a daemon's own requests, with both ends decoded. The handler may be NULL. */
uint64_t uplink_call(struct uplink *uplink, const struct wire_type *type, const void *request,
                     reply_handler *handler, void *context);

/* Sends a message that has no reply, once. Fails while there is no controller, and while `limit`
 * bytes of such messages wait for the network. */
int uplink_tell(struct uplink *uplink, const struct message *message, size_t limit);
/* There is reason to think that a controller which has refused this one's key takes it now. */
void uplink_knock_again(struct uplink *uplink);

/* Whether the controller may have seen the request. */
bool uplink_has_sent(const struct uplink *uplink, uint64_t id);
void uplink_forget(struct uplink *uplink, uint64_t id); /* harmless if it is answered, or zero */

bool uplink_follows_standby(const struct uplink *uplink);
int64_t uplink_now_us(const struct uplink *uplink);
