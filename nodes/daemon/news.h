/* What the node has to tell the controller. It is repeated until the controller has stored it. */
#pragma once

#include "nodes/daemon/state.h"

/* Copies the message. `stored` may be NULL. */
void news_send(struct daemon *node, const struct wire_type *type, const void *message,
               void (*stored)(void *context), void *context);
bool news_has_end_of(const struct daemon *node, uint64_t step);
void news_release(struct daemon *node);
