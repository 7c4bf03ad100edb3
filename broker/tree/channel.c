#include "broker/tree/channel.h"

/* Reports are merged up to this size. Larger ones gain nothing from it, and are not copied. */
enum { MERGED_BYTES = 32 * 1024 };

struct channel *channel_find(struct channel *table, uint64_t serial)
{
    struct channel *channel;
    HASH_FIND(hh, table, &serial, sizeof serial, channel);
    return channel;
}

static struct channel **table_of(const struct channel *channel)
{
    return channel->client ? &channel->tree->roots : &channel->tree->relays;
}

static void send_up(struct channel *channel, const struct bytes *reports, size_t count)
{
    struct tree_up up = { .channel = channel->serial, .reports = reports, .reports_count = count };
    if (channel->client) {
        channel->client->take(channel->client, &up);
        return;
    }
    SCOPED_BUFFER(storage);
    struct message message = message_of(&tree_up_type, &up, &storage);
    peers_send_up(channel->tree->peers, &channel->parent, &message);
}

static void send_gathered(void *context)
{
    struct channel *channel = context;
    if (channel->report_count > 0)
        send_up(channel, channel->reports, channel->report_count);
    channel->report_count = channel->report_bytes = 0;
    arena_release(&channel->gathered);
}

void channel_pass_up(struct channel *channel, const struct bytes *reports, size_t count)
{
    size_t size = count;
    for (size_t i = 0; i < count; i++)
        size += reports[i].size;
    if (channel->report_bytes + size > MERGED_BYTES)
        send_gathered(channel);
    if (size > MERGED_BYTES) {
        send_up(channel, reports, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        APPEND(channel->reports, channel->report_count,
               arena_bytes(&channel->gathered, reports[i]));
    channel->report_bytes += size;
    soon_schedule(&channel->send_reports);
}

void channel_pass_down(struct channel *channel, const struct message *message,
                       const struct tree_down *down)
{
    const struct tree *tree = channel->tree;
    OWNED(parcel_release) struct parcel *body = NULL;
    for (size_t i = 0; i < channel->branch_count; i++) {
        const struct branch *branch = &channel->branches[i];
        if (branch->connected && (!down->one_node || down->node - branch->first < branch->count))
            peers_send_down_for(tree->peers, channel->uid, &branch->child, message, &body);
    }
    if (!channel->client && (!down->one_node || down->node == channel->given.first))
        tree->handlers->tree_control(tree->context, channel->serial, down->control);
}

struct channel *channel_new(struct tree *tree, const struct credential *credential,
                            struct tree_client *client, const struct tree_branch *given,
                            struct arena *arena, struct hostlist nodes)
{
    struct channel *channel = xmalloc(sizeof *channel);
    *channel = (struct channel){
        .tree = tree,
        .serial = credential->serial,
        .uid = credential->identity->uid,
        .client = client,
        .arena = *arena,
        .nodes = nodes,
        .given = { .first = given->first, .count = given->count, .generation = given->generation },
    };
    *arena = (struct arena){ 0 };
    if (client || given->count > 1) { /* only what has branches will send these again */
        struct grant *grant = ARENA_NEW(&channel->arena, struct grant, 1);
        grant->credential = arena_bytes(&channel->arena, given->grant->credential);
        grant->signature = arena_bytes(&channel->arena, given->grant->signature);
        channel->given.grant = grant;
        channel->given.command = arena_bytes(&channel->arena, given->command);
    }
    soon_init(&channel->send_reports, tree->loop, SOON_GATHER, send_gathered, channel);
    HASH_ADD(hh, *table_of(channel), serial, sizeof channel->serial, channel);
    return channel;
}

void channel_destroy(struct channel *channel)
{
    HASH_DEL(*table_of(channel), channel);
    branches_release(channel);
    soon_cancel(&channel->send_reports);
    arena_release(&channel->gathered);
    arena_release(&channel->arena);
    free(channel->reports);
    free(channel);
}

void channel_close(struct channel *channel, bool finished)
{
    SCOPED_BUFFER(storage);
    const struct tree *tree = channel->tree;
    struct tree_close close = { .channel = channel->serial, .finished = finished };
    struct message message = message_of(&tree_close_type, &close, &storage);
    for (size_t i = 0; i < channel->branch_count; i++)
        if (channel->branches[i].connected)
            peers_send_down(tree->peers, &channel->branches[i].child, &message);
    bool is_relay = !channel->client;
    channel_destroy(channel);
    if (is_relay)
        tree->handlers->tree_closed(tree->context, close.channel, finished);
}
