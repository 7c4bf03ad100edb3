/* One end of a local connection that is carried across the network, as bytes within a window of
 * credit. So a door and its client need not know that they are on two machines. */
#pragma once

#include "broker/bus/socket.h"

/* No more pieces than this are on their way at once, so a socket that queues them loses none. */
enum { TUNNEL_QUEUE = 4096 };

/* The handler is called once, from the loop, and is to destroy the tunnel. */
typedef void tunnel_end_handler(void *owner);

struct tunnel;

/* Takes the descriptor, which must not block. Borrows the socket; `route` is NULL at the end that
 * connected, which opens the tunnel. */
struct tunnel *tunnel_new(struct ev_loop *loop, int fd, struct bus_socket *socket,
                          const struct route *route, tunnel_end_handler *ended, void *owner);
void tunnel_destroy(struct tunnel **tunnel); /* and tells the other end */

void tunnel_take(struct tunnel *tunnel, const struct tunnel_piece *piece);
