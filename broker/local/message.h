/* A message on any socket: an envelope frame and a body frame. */
#pragma once

#include "schemas/wire/wire.h"

enum { DEFAULT_TTL_MS = 60000 };

struct message {
    struct envelope envelope;
    const struct wire_type *type;
    struct bytes body; /* still encoded, and borrowed */
};

/* Reads the envelope and finds the type. On failure the envelope's id is still set if it was read.
 */
int message_parse(struct bytes envelope, struct bytes body, struct message *out,
                  struct error *error);

/* The body as its struct, in the arena, or NULL. Its bytes fields point into message->body. */
void *message_decode(const struct message *message, struct arena *arena, struct error *error);

/* Likewise for what the controller sent: see wire_decode_own. */
void *message_decode_own(const struct message *message, struct arena *arena, struct error *error);
/* Likewise for a reply, but a failure becomes the error, and so does any type but `expected`. */
void *message_decode_reply(const struct message *message, const struct wire_type *expected,
                           struct arena *arena, struct error *error);

/* A message whose body is encoded into `storage`, which is emptied first. */
struct message message_of(const struct wire_type *type, const void *body, struct buffer *storage);
struct message message_reply(uint64_t id, const struct wire_type *type, const void *body,
                             struct buffer *storage);
struct message message_failure(uint64_t id, const struct error *error, struct buffer *storage);

/* Gets the reply, or NULL and why there is none. Both are borrowed for the call. */
typedef void reply_handler(void *context, const void *reply, const struct error *error);
