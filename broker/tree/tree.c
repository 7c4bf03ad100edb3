/* Takes the tree's messages from clients, parents and children, and finds the channel for each. */
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "broker/tree/channel.h"

#include <inttypes.h>

/* It is passed on as it came, with the fields of later releases. */
enum { MAX_DOWN_PADDING = 4096 };

/* Of one user's input that waits for the network. A relay takes more, so that a root in the same
 * daemon is the first to refuse. After a repair a client sends its window again for each node. */
enum { ROOT_BACKLOG_MIB = 512, RELAY_BACKLOG_MIB = 640, BACKLOG_MIB_PER_NODE = 1 };

static int check_backlog(const struct channel *channel, struct error *error)
{
    size_t most_mib = (channel->client ? ROOT_BACKLOG_MIB : RELAY_BACKLOG_MIB) +
                      (size_t)channel->given.count * BACKLOG_MIB_PER_NODE;
    if (peers_backlog_of(channel->tree->peers, channel->uid) >> 20 < most_mib)
        return 0;
    return fail(error, ERROR_CODE_OVERLOADED,
                "%zu MiB of input from uid %" PRIu32
                " wait at this host for the nodes; keep at most 1 MiB of a step's unacknowledged",
                most_mib, channel->uid);
}

static const struct credential *verify(const struct tree *tree, const struct tree_branch *order,
                                       struct arena *arena, struct error *error)
{
    const struct credential *credential = credential_verify(
        order->grant, tree->hosts->directory->signing_key, order->command, arena, error);
    if (credential && credential->purpose == PURPOSE_LAUNCH && credential->step->id == STEP_BATCH) {
        error_set(error, ERROR_CODE_CREDENTIAL, "only the controller starts a batch script");
        return NULL;
    }
    return credential;
}

/* From a client. */

static int open_root(struct tree *tree, struct tree_client *client, const struct sender *sender,
                     const struct tree_open *open, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_ARENA(arena);
    struct hostlist nodes;
    struct tree_branch whole = { .grant = open->grant, .command = open->command };
    const struct credential *credential = verify(tree, &whole, &scratch, error);
    if (!credential ||
        hostlist_expand(credential->step->placement->nodes, &arena, &nodes, error) < 0)
        return -1;
    if (credential->identity->uid != sender->uid && sender->uid != 0)
        return fail(error, ERROR_CODE_DENIED, "the credential is another user's");
    if (nodes.count == 0)
        return fail(error, ERROR_CODE_CREDENTIAL, "it names no nodes");

    struct channel *channel = channel_find(tree->roots, credential->serial);
    if (channel)
        channel_destroy(channel);
    whole.count = (uint32_t)nodes.count;
    whole.generation = (uint64_t)clock_steady_us();
    branches_grow(channel_new(tree, credential, client, &whole, &arena, nodes),
                  credential->tree_width);
    return 0;
}

static struct channel *root_of(const struct tree *tree, const struct tree_client *client,
                               uint64_t serial)
{
    struct channel *channel = channel_find(tree->roots, serial);
    return channel && channel->client == client ? channel : NULL;
}

int tree_take(struct tree *tree, struct tree_client *client, const struct sender *sender,
              const struct message *message, struct error *error)
{
    SCOPED_ARENA(arena);
    const void *body = message_decode(message, &arena, error);
    if (!body)
        return -1;
    if (message->type == &tree_open_type)
        return open_root(tree, client, sender, body, error);

    if (message->type == &tree_down_type) {
        const struct tree_down *down = body;
        struct channel *channel = root_of(tree, client, down->channel);
        struct message onward = { { .type = TAG_TREE_DOWN }, message->type, message->body };
        if (message->body.size > down->control.size + MAX_DOWN_PADDING)
            return fail(error, ERROR_CODE_MALFORMED, "tree_down has too many unknown fields");
        if (channel && check_backlog(channel, error) < 0)
            return -1;
        if (channel)
            channel_pass_down(channel, &onward, down);
    } else if (message->type == &tree_close_type) {
        const struct tree_close *close = body;
        struct channel *channel = root_of(tree, client, close->channel);
        if (channel)
            channel_close(channel, close->finished);
    }
    return 0;
}

void tree_forget_client(struct tree *tree, const struct tree_client *client)
{
    struct channel *channel, *next;
    HASH_ITER (hh, tree->roots, channel, next)
        if (channel->client == client)
            channel_close(channel, false);
}

size_t tree_held_for(const struct tree *tree, const struct tree_client *client)
{
    size_t size = 0;
    for (const struct channel *root = tree->roots; root; root = root->hh.next)
        if (root->client == client)
            size += TREE_OVERHEAD + root->given.grant->credential.size + root->given.command.size;
    return size;
}

/* From a parent. */

static int open_relay(struct tree *tree, const struct route *parent, const uint8_t *key,
                      const struct tree_branch *order, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_ARENA(arena);
    struct hostlist nodes;
    const struct credential *credential = verify(tree, order, &scratch, error);
    if (!credential ||
        hostlist_expand(credential->step->placement->nodes, &arena, &nodes, error) < 0)
        return -1;
    if (order->first >= nodes.count || order->count == 0 ||
        order->count > nodes.count - order->first ||
        strcmp(nodes.names[order->first], tree->passport->name) != 0)
        return fail(error, ERROR_CODE_CREDENTIAL, "it does not put this node at that place");

    struct channel *channel = channel_find(tree->relays, credential->serial);
    if (channel && order->generation < channel->given.generation &&
        !route_equal(parent, &channel->parent))
        return 0;
    if (channel)
        channel_destroy(channel);
    channel = channel_new(tree, credential, NULL, order, &arena, nodes);
    channel->parent = *parent;
    memcpy(channel->parent_key, key, KEY_SIZE);
    branches_grow(channel, credential->tree_width);
    struct tree_arrival arrival = { .credential = credential,
                                    .grant = order->grant,
                                    .command = order->command,
                                    .node = order->first };
    tree->handlers->tree_opened(tree->context, &arrival);
    return 0;
}

static struct channel *relay_under(const struct tree *tree, const struct route *parent,
                                   uint64_t serial)
{
    struct channel *channel = channel_find(tree->relays, serial);
    if (!channel || !route_equal(&channel->parent, parent))
        return NULL;
    channel->checks_since_parent = 0;
    return channel;
}

static void answer_check(struct tree *tree, const struct route *parent, uint64_t serial)
{
    SCOPED_BUFFER(storage);
    struct tree_check answer = { .channel = serial, .answer = true };
    answer.attached = relay_under(tree, parent, serial) != NULL;
    struct message message = message_of(&tree_check_type, &answer, &storage);
    peers_send_up(tree->peers, parent, &message);
}

/* A relay that gives up is found missing by its parent's next check, and is then mended. */
static void relay_down(struct channel *channel, const struct message *message,
                       const struct tree_down *down)
{
    struct error error;
    if (check_backlog(channel, &error) == 0) {
        channel_pass_down(channel, message, down);
        return;
    }
    log_warning("left a tree: %s", error.message);
    channel_close(channel, false);
}

static void from_parent(void *context, const struct route *parent, const uint8_t *key,
                        const struct message *message)
{
    SCOPED_ARENA(arena);
    struct tree *tree = context;
    struct channel *channel;
    struct error error;
    const void *body = message_decode(message, &arena, &error);
    if (!body ||
        (message->type == &tree_branch_type && open_relay(tree, parent, key, body, &error) < 0)) {
        log_warning("refused a %s: %s", message->type->name, error.message);
    } else if (message->type == &tree_down_type) {
        const struct tree_down *down = body;
        if ((channel = relay_under(tree, parent, down->channel)))
            relay_down(channel, message, down);
    } else if (message->type == &tree_close_type) {
        const struct tree_close *close = body;
        if ((channel = relay_under(tree, parent, close->channel)))
            channel_close(channel, close->finished);
    } else if (message->type == &tree_check_type) {
        answer_check(tree, parent, ((const struct tree_check *)body)->channel);
    }
}

/* From a child. */

static struct branch *branch_at(const struct tree *tree, const struct route *child, uint64_t serial,
                                struct channel **channel)
{
    *channel = channel_find(tree->relays, serial);
    struct branch *branch = branch_of_child(*channel, child);
    if (branch)
        return branch;
    *channel = channel_find(tree->roots, serial);
    return branch_of_child(*channel, child);
}

static void from_child(void *context, const struct route *child, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct channel *channel;
    struct branch *branch;
    struct error error;
    const void *body = message_decode(message, &arena, &error);
    if (!body) {
        log_warning("refused a %s: %s", message->type->name, error.message);
    } else if (message->type == &tree_up_type) {
        const struct tree_up *up = body;
        if ((branch = branch_at(context, child, up->channel, &channel))) {
            branch_answered(channel, branch, true);
            channel_pass_up(channel, up->reports, up->reports_count);
        }
    } else if (message->type == &tree_check_type) {
        const struct tree_check *check = body;
        if ((branch = branch_at(context, child, check->channel, &channel)))
            branch_answered(channel, branch, check->attached);
    }
}

static void child_lost(void *context, const struct route *child)
{
    const struct tree *tree = context;
    struct channel *tables[] = { tree->roots, tree->relays };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (struct channel *channel = tables[i]; channel; channel = channel->hh.next) {
            struct branch *branch = branch_of_child(channel, child);
            if (branch)
                branch_lost(channel, branch);
        }
    }
}

void tree_report(struct tree *tree, uint64_t serial, struct bytes step_report)
{
    struct channel *channel = channel_find(tree->relays, serial);
    if (channel)
        channel_pass_up(channel, &step_report, 1);
}

struct tree *tree_new(const struct bus *bus, const struct passport *passport,
                      const struct hosts *hosts, const struct node_handlers *handlers,
                      void *context, struct error *error)
{
    static const struct peers_handlers peers_handlers = { from_parent, from_child, child_lost };
    struct tree *tree = xmalloc(sizeof *tree);
    *tree = (struct tree){ .loop = bus->loop,
                           .passport = passport,
                           .hosts = hosts,
                           .handlers = handlers,
                           .context = context };
    tree->peers = peers_new(bus, passport, hosts, &peers_handlers, tree, error);
    if (!tree->peers)
        tree_destroy(&tree);
    return tree;
}

/* A relay that is left without a parent is found again as after any other loss. */
void tree_review_keys(struct tree *tree)
{
    struct channel *channel, *next;
    peers_review_keys(tree->peers);
    HASH_ITER (hh, tree->relays, channel, next) {
        if (hosts_with_key(tree->hosts, bytes_of(channel->parent_key, KEY_SIZE)))
            continue;
        channel->report_count = 0;
        channel_close(channel, false);
    }
}

void tree_start(struct tree *tree)
{
    tree->started = true;
    peers_start(tree->peers);
}

bool tree_has_started(const struct tree *tree)
{
    return tree->started;
}

bool tree_is_in_cluster(const struct tree *tree, uint64_t tag)
{
    return !tag || (tree->started && tag == tree->hosts->directory->cluster);
}

void tree_destroy(struct tree **pointer)
{
    struct tree *tree = *pointer;
    if (!tree)
        return;
    *pointer = NULL;
    while (tree->roots)
        channel_destroy(tree->roots);
    while (tree->relays)
        channel_destroy(tree->relays);
    peers_destroy(&tree->peers);
    free(tree);
}
