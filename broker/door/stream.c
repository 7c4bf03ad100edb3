#include "broker/door/stream.h"

#include "broker/door/visitor.h"
#include "broker/runtime/clock.h"

#include <uthash.h>

#define SIGN_OF_LIFE_SECONDS 2.0

/* Of all streams together, waiting for the way to the controller. */
enum { MAX_UNSENT = 256 << 20 };

struct stream {
    uint64_t id; /* random, since to know it is to own the stream */
    uint64_t cluster;
    struct visitor *visitor;
    uint64_t sent, taken;
    ev_timer sign_of_life; /* it runs once the far end is there */
    UT_hash_handle hh;
};

static void send_item(struct stream *stream, struct stream_item item)
{
    SCOPED_BUFFER(storage);
    item.count = ++stream->sent;
    struct message message = message_of(&stream_item_type, &item, &storage);
    message.envelope.cluster = stream->cluster;
    message.envelope.stream = stream->id;
    uplink_tell(stream->visitor->door->uplink, &message, MAX_UNSENT);
}

/* Its count also shows either end that the last thing sent was lost. */
static void on_sign_of_life(struct ev_loop *loop, ev_timer *timer, int events)
{
    send_item(CONTAINER_OF(timer, struct stream, sign_of_life), (struct stream_item){ 0 });
}

int stream_prepare(struct stream **pointer, struct visitor *visitor, uint64_t cluster,
                   struct error *error)
{
    if (*pointer && (*pointer)->cluster != cluster)
        return fail(error, ERROR_CODE_INVALID,
                    "this connection has trees in another cluster; use one for each");
    if (*pointer)
        return 0;
    struct stream *stream = *pointer = xmalloc(sizeof *stream);
    *stream = (struct stream){ .id = random_u64() | 1, .cluster = cluster, .visitor = visitor };
    ev_timer_init(&stream->sign_of_life, on_sign_of_life, 0, SIGN_OF_LIFE_SECONDS);
    HASH_ADD(hh, visitor->door->streams, id, sizeof stream->id, stream);
    return 0;
}

uint64_t stream_id(const struct stream *stream)
{
    return stream ? stream->id : 0;
}

void stream_opened(struct stream *stream)
{
    ev_timer_again(stream->visitor->door->loop, &stream->sign_of_life);
}

void stream_close(struct stream **pointer)
{
    struct stream *stream = *pointer;
    if (!stream)
        return;
    *pointer = NULL;
    send_item(stream, (struct stream_item){ .is_cut = true });
    ev_timer_stop(stream->visitor->door->loop, &stream->sign_of_life);
    HASH_DEL(stream->visitor->door->streams, stream);
    free(stream);
}

/* As at a root, what is sent to a tree that is not open is passed over. */
int stream_pass_down(struct stream *stream, const struct message *message, struct error *error)
{
    if (message->body.size > 2 * (size_t)MAX_CHUNK)
        return fail(error, ERROR_CODE_MALFORMED, "%s is too large", message->type->name);
    if (ev_is_active(&stream->sign_of_life))
        send_item(stream,
                  (struct stream_item){ .type = message->type->tag, .body = message->body });
    return 0;
}

void door_take_item(struct door *door, const struct message *message)
{
    struct stream *stream;
    struct stream_item item;
    struct error error;
    HASH_FIND(hh, door->streams, &message->envelope.stream, sizeof stream->id, stream);
    if (!stream || stream->cluster != message->envelope.cluster ||
        wire_decode(&stream_item_type, message->body, NULL, &item, &error) < 0)
        return;
    if (item.is_cut || item.count != ++stream->taken)
        visitor_send_round(stream->visitor);
    else if (item.type == TAG_TREE_UP)
        link_send_message(stream->visitor->link,
                          &(struct message){ { .type = TAG_TREE_UP }, &tree_up_type, item.body });
}
