/* A local connection that speaks ZMTP 3, ZeroMQ's wire protocol, without libzmq. What is sent is
 * buffered, and written before the loop next sleeps. */
#pragma once

#include "broker/local/message.h"

#include <ev.h>

enum link_end {
    LINK_DEALER,     /* asks; may send at once, without waiting for the handshake */
    LINK_SUBSCRIBER, /* a SUB */
    LINK_SERVER,     /* a ROUTER to a DEALER, or a PUB to a SUB */
};

/* All but `closed` may be NULL. Any but `may_hold` may destroy the link. None may run
 * the loop. */
struct link_handlers {
    void (*message)(void *owner, const struct message *message);
    /* The peer closed (error is NULL), or broke the protocol and was told so. Destroy the link. */
    void (*closed)(void *owner, const struct error *error);
    /* All that was sent has been written. */
    void (*drained)(void *owner);
    /* For a server: a SUB has changed what it wants. */
    void (*subscribed)(void *owner, struct bytes prefix, bool wanted);
    /* For a subscriber. */
    void (*published)(void *owner, struct bytes topic, struct bytes body);
    /* A large message of this size is about to be gathered, or with zero has been. If it may not
     * be, it is skipped and answered with a failure. */
    bool (*may_hold)(void *owner, size_t size);
    /* Something has been taken from the peer, even if it was no message. */
    void (*took)(void *owner);
    /* Its buffers now take so many bytes, apart from small ones and what may_hold allowed. */
    void (*resized)(void *owner, size_t size);
};

/* Takes the descriptor, which must not block, and borrows the handlers. */
struct link *link_new(struct ev_loop *loop, int fd, enum link_end end,
                      const struct link_handlers *handlers, void *owner);
/* For both ends of a socket pair, which know each other, right after link_new. */
void link_skip_handshake(struct link *link);
/* Writes what it can without waiting, and closes. */
void link_destroy(struct link **link);

void link_send(struct link *link, const struct wire_type *type, const void *body);
void link_send_message(struct link *link, const struct message *message);
void link_subscribe(struct link *link, const char *prefix);
/* For many links: publications are framed once, and their frames then sent to each. */
void link_frame_publication(struct buffer *frames, struct bytes topic, struct bytes body);
void link_send_frames(struct link *link, struct bytes frames);

/* Bytes that are sent and not yet written. */
size_t link_backlog(const struct link *link);
/* Writes what it can now, without waiting. */
void link_flush(struct link *link);
/* Gives back the buffers that are empty, and returns their size as for `resized`. Not for use
 * inside a handler, but for that one. */
size_t link_trim(struct link *link);
/* While paused it reads nothing. */
void link_pause(struct link *link, bool paused);
