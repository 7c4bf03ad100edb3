/* A controller's connections to the other and to the witness. They are apart from the hub, which
 * stops reading when the store is busy, and whose thread may have thousands of handshakes to do. */
#pragma once

#include "broker/bus/socket.h"

/* `from` is the host whose key it came under. All is borrowed for the call. */
typedef void link_handler(void *context, const struct host *from, const struct wire_type *type,
                          const void *body, const struct route *route);

struct links;

struct links *links_new(struct ev_loop *loop, const struct passport *passport,
                        link_handler *handler, void *context, struct error *error);
void links_destroy(struct links **links);

/* Admits these hosts, and connects to `other`, which is one of them or NULL. */
void links_configure(struct links *links, const struct directory *roster, const struct host *other);
void links_redial(struct links *links);
void links_set_witness(struct links *links, const struct route *route);

/* Success means queued. */
int links_tell_other(struct links *links, const struct wire_type *type, const void *body);
void links_tell_witness(struct links *links, const struct wire_type *type, const void *body);
