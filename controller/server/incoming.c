#include "controller/server/incoming.h"

struct incoming *incoming_clone(const struct incoming *incoming)
{
    struct bytes body = incoming->message.body;
    struct incoming *clone = xmalloc(sizeof *clone + body.size);
    *clone = *incoming;
    if (body.size > 0)
        clone->message.body.data = memcpy(clone + 1, body.data, body.size);
    return clone;
}

int64_t incoming_life_us(const struct incoming *incoming)
{
    uint32_t ttl_ms = incoming->message.envelope.ttl_ms;
    return (int64_t)(ttl_ms ? ttl_ms : DEFAULT_TTL_MS) * 1000;
}

void incoming_answer(const struct incoming *incoming, struct hub *hub, const void *reply)
{
    SCOPED_BUFFER(body);
    struct message message =
        message_reply(incoming->message.envelope.id, incoming->message.type->reply, reply, &body);
    hub_send(hub, incoming->host, &message);
}

void incoming_refuse(const struct incoming *incoming, struct hub *hub, const struct error *error)
{
    SCOPED_BUFFER(body);
    struct message message = message_failure(incoming->message.envelope.id, error, &body);
    hub_send(hub, incoming->host, &message);
}
