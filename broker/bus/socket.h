/* A libzmq socket on the event loop, with the options that every socket of ours needs. */
#pragma once

#include "broker/bus/parcel.h"
#include "broker/keys/passport.h"
#include "broker/local/message.h"

#include <ev.h>
#include <zmq.h>

enum { MAX_FRAMES = 8, ROUTE_SIZE = 16 };

struct frames {
    struct bytes parts[MAX_FRAMES];
    size_t count;
    const char *user_id; /* what ZAP said of the sender; NULL if it said nothing */
};

/* A ROUTER's name for a connection. It is an address, never an identity. */
struct route {
    uint8_t bytes[ROUTE_SIZE];
};

/* Neither may destroy its own socket. */
typedef void frames_handler(void *owner, const struct frames *frames);
typedef void connection_handler(void *owner, const char *endpoint, bool is_up);

/* How far a connection came, in order. A server with another key than the expected hangs up. */
enum handshake { HANDSHAKE_NONE, HANDSHAKE_BROKEN, HANDSHAKE_REFUSED, HANDSHAKE_DONE };
typedef void handshake_handler(void *owner, enum handshake outcome);

/* A process's libzmq context, with the loop that its sockets are served from. */
struct bus {
    struct ev_loop *loop;
    void *context;
};

void bus_open(struct bus *bus, struct ev_loop *loop);
void bus_close(struct bus *bus); /* after its sockets */

struct bus_socket;

struct bus_socket *bus_socket_new(const struct bus *bus, int type, frames_handler *handler,
                                  void *owner);
void bus_socket_destroy(struct bus_socket **socket);

void bus_socket_set(struct bus_socket *socket, int option, int value);
void bus_socket_set_bytes(struct bus_socket *socket, int option, struct bytes value);
void bus_socket_set_share(struct bus_socket *socket, int messages); /* in one turn of the loop */
void bus_socket_pause(struct bus_socket *socket, bool paused);
/* Blocks the loop for that long, and hands what arrives meanwhile to another handler. */
void bus_socket_receive_for(struct bus_socket *socket, int64_t duration_us,
                            frames_handler *handler);

/* Tells when a connection that this socket makes has finished its handshake, or has failed. */
void bus_socket_watch(struct bus_socket *socket, connection_handler *handler);
/* In its place, and with the cause. A connection that has closed is HANDSHAKE_NONE. */
void bus_socket_watch_handshakes(struct bus_socket *socket, handshake_handler *handler);

/* Under CURVE, admitting whom the ZAP handler admits in this domain. */
int bus_socket_listen(struct bus_socket *socket, const char *address,
                      const struct passport *passport, const char *domain, struct error *error);
/* Under CURVE, to the holder of that key only. */
int bus_socket_connect(struct bus_socket *socket, const char *address,
                       const struct passport *passport, const uint8_t *server_key,
                       struct error *error);
void bus_socket_disconnect(struct bus_socket *socket, const char *address);
/* Without CURVE, for inproc addresses. */
void bus_socket_bind_within(struct bus_socket *socket, const char *address);

/* These never wait. Success means queued, not delivered. `route` is NULL except on a ROUTER. */
int bus_socket_send_frames(struct bus_socket *socket, const struct bytes *parts, size_t count);
int bus_socket_send(struct bus_socket *socket, const struct route *route,
                    const struct message *message);
int bus_socket_send_parcel(struct bus_socket *socket, const struct route *route,
                           const struct envelope *envelope, struct parcel *body);
/* Fails while `limit` bytes of what was sent on these scales wait for the network. */
int bus_socket_send_within(struct bus_socket *socket, const struct route *route,
                           const struct message *message, struct scales *scales, size_t limit);

/* The message in the frames, and with a `route` to fill in, a ROUTER's frame before it. */
int frames_parse(const struct frames *frames, struct route *route, struct message *out,
                 struct error *error);
