/* One request under the key of a token, to whichever of the token's controllers is in control. */
#pragma once

#include "broker/bus/socket.h"

struct guest_call;

/* Repeats the request until it is answered, so a repeat must be harmless. The handler is called
 * once, from the loop, and may destroy the call. Copies the token and the request. */
struct guest_call *guest_call(struct ev_loop *loop, const struct join_token *token,
                              const struct wire_type *type, const void *request, uint32_t ttl_ms,
                              reply_handler *handler, void *context);
void guest_call_destroy(struct guest_call **call);
