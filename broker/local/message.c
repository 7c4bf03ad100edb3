#include "broker/local/message.h"

#include <inttypes.h>
#include <stdio.h>

int message_parse(struct bytes envelope, struct bytes body, struct message *out,
                  struct error *error)
{
    *out = (struct message){ .body = body };
    if (wire_decode(&envelope_type, envelope, NULL, &out->envelope, error) < 0)
        return -1;
    out->type = wire_message_by_tag(out->envelope.type);
    if (!out->type)
        return fail(error, ERROR_CODE_MALFORMED,
                    "no message has the tag %" PRIu32 " in this release", out->envelope.type);
    return 0;
}

void *message_decode(const struct message *message, struct arena *arena, struct error *error)
{
    void *body = arena_alloc(arena, 1, message->type->size);
    return wire_decode(message->type, message->body, arena, body, error) < 0 ? NULL : body;
}

void *message_decode_own(const struct message *message, struct arena *arena, struct error *error)
{
    void *body = arena_alloc(arena, 1, message->type->size);
    return wire_decode_own(message->type, message->body, arena, body, error) < 0 ? NULL : body;
}

void *message_decode_reply(const struct message *message, const struct wire_type *expected,
                           struct arena *arena, struct error *error)
{
    void *body = message_decode_own(message, arena, error);
    if (!body || message->type == expected)
        return body;
    if (message->type == &failure_type) {
        const struct failure *failure = body;
        error->code = failure->code;
        snprintf(error->message, sizeof error->message, "%s",
                 failure->message ? failure->message : "no reason was given");
    } else {
        error_set(error, ERROR_CODE_MALFORMED, "expected %s, not %s", expected->name,
                  message->type->name);
    }
    return NULL;
}

struct message message_of(const struct wire_type *type, const void *body, struct buffer *storage)
{
    storage->size = 0;
    wire_encode(type, body, storage);
    return (
        struct message){ .envelope.type = type->tag, .type = type, .body = buffer_bytes(storage) };
}

struct message message_reply(uint64_t id, const struct wire_type *type, const void *body,
                             struct buffer *storage)
{
    struct message message = message_of(type, body, storage);
    message.envelope.id = id;
    message.envelope.is_reply = true;
    return message;
}

struct message message_failure(uint64_t id, const struct error *error, struct buffer *storage)
{
    struct failure failure = { .code = error->code, .message = error->message };
    return message_reply(id, &failure_type, &failure, storage);
}
