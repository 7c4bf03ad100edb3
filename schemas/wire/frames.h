/* Records one after another in a file or a pipe, each preceded by its length. */
#pragma once

#include "schemas/wire/wire.h"

void frame_add(const struct wire_type *type, const void *value, struct buffer *out);

/* Takes the first frame off `rest`, unless it has yet to arrive in full. */
bool frame_take(struct bytes *rest, struct bytes *body);
