/* Requests about keys: for a token, and to list, replace and revoke them. */
#pragma once

#include "controller/server/server.h"

bool keys_takes(const struct wire_type *type);
int keys_ask(struct server *server, const struct incoming *request, const void *body,
             struct error *error);
/* In each round: drops users' tokens that have expired, and replaces this controller's own key when
 * that is due. Returns when it has next to run, by the monotonic clock. */
int64_t keys_advance(struct server *server);
