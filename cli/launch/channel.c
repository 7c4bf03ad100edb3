#include "cli/launch/channel.h"

#include <lz4.h>
#include <utlist.h>

enum { MAX_KEPT_INPUT = 1 << 20, MAX_KEPT_CONTROLS = 256 };

struct kept_control {
    struct kept_control *next;
    uint64_t sequence;
    uint32_t owed; /* nodes that have yet to carry it out */
    size_t input_size;
    struct buffer encoded;
};

struct channel_node {
    uint64_t reports_taken, controls_done;
    bool done;
    const struct channel_tree *tree;
};

struct channel_tree {
    struct channel *channel;
    uint64_t serial;
    struct tree_open open;
    bool is_open, was_open;
    uint32_t first_node, node_count;
};

/* It lives in the session's arena, since the answer to tree_open may come after it is closed. */
struct channel {
    struct session *session;
    const struct channel_handlers *handlers; /* NULL once closed */
    void *context;
    struct channel_tree *trees;
    size_t tree_count;

    struct channel_node *nodes;
    uint32_t node_count, nodes_at_work;

    struct kept_control *kept;
    uint64_t controls_sent;
    size_t kept_count, kept_input;
};

/* To one node of the channel, or with NULL to all of the tree's. */
static void send_down(const struct channel_tree *tree, struct bytes control, const uint32_t *node)
{
    struct tree_down down = { .channel = tree->serial,
                              .control = control,
                              .one_node = node,
                              .node = node ? *node - tree->first_node : 0 };
    client_send(tree->channel->session->client, &tree_down_type, &down);
}

/* A node passes over those that it has had. */
static void send_kept(const struct channel_tree *tree, const uint32_t *node)
{
    const struct channel *channel = tree->channel;
    for (const struct kept_control *control = channel->kept; control; control = control->next)
        if (!node || control->sequence > channel->nodes[*node].controls_done)
            send_down(tree, buffer_bytes(&control->encoded), node);
}

static void drop_oldest(struct channel *channel)
{
    struct kept_control *control = channel->kept;
    channel->kept = control->next;
    channel->kept_count--;
    channel->kept_input -= control->input_size;
    buffer_release(&control->encoded);
    free(control);
}

static void note_controls_done(struct channel *channel, struct channel_node *node, uint64_t done)
{
    if (done > channel->controls_sent)
        done = channel->controls_sent;
    if (done <= node->controls_done)
        return;
    for (struct kept_control *control = channel->kept; control && control->sequence <= done;
         control = control->next)
        control->owed -= control->sequence > node->controls_done;
    node->controls_done = done;
    if (!channel->kept || channel->kept->owed > 0)
        return;
    while (channel->kept && channel->kept->owed == 0)
        drop_oldest(channel);
    channel->handlers->room(channel->context);
}

static void take(struct channel *channel, const struct step_report *report)
{
    struct channel_node *node = &channel->nodes[report->node];
    if (report->kind == REPORT_KIND_FINISHED || report->kind == REPORT_KIND_REFUSED) {
        node->done = true;
        channel->nodes_at_work--;
        note_controls_done(channel, node, channel->controls_sent);
    }
    channel->handlers->report(channel->context, report);
}

static void receive(struct channel *channel, const struct step_report *report)
{
    struct channel_node *node = &channel->nodes[report->node];
    if (!node->done)
        note_controls_done(channel, node, report->controls_done);
    if (!node->done && report->kind == REPORT_KIND_REJOINED)
        send_kept(node->tree, &report->node);
    if (!node->done && report->kind == REPORT_KIND_REFUSED)
        take(channel, report);
    if (!node->done && report->kind == REPORT_KIND_NOTICE && !report->sequence && report->text &&
        channel->handlers->gives_up(channel->context, report))
        take(channel, &(struct step_report){ .kind = REPORT_KIND_REFUSED,
                                             .node = report->node,
                                             .text = report->text });
    if (report->kind < REPORT_KIND_OUTPUT)
        return;
    if (!node->done && report->sequence == node->reports_taken + 1) {
        node->reports_taken++;
        take(channel, report);
    }
    if (report->wants_ack && report->sequence <= node->reports_taken)
        channel->handlers->wants_ack(channel->context, report->node, node->reports_taken);
}

/* False if it is damaged. The data lasts until the next call. */
static bool unpack(struct step_report *report)
{
    static char plain[MAX_CHUNK];
    if (report->plain_size == 0)
        return true;
    int size = LZ4_decompress_safe((const char *)report->data.data, plain, (int)report->data.size,
                                   sizeof plain);
    report->data = bytes_of(plain, report->plain_size);
    return size == (int)report->plain_size;
}

static void receive_all(const struct channel_tree *tree, const struct tree_up *up)
{
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < up->reports_count; i++) {
        struct step_report report;
        struct error error;
        if (wire_decode(&step_report_type, up->reports[i], &arena, &report, &error) < 0 ||
            report.node >= tree->node_count || !unpack(&report))
            continue;
        report.node += tree->first_node;
        receive(tree->channel, &report);
    }
}

static void on_message(void *context, const struct wire_type *type, const void *body)
{
    const struct channel *channel = context;
    const struct tree_up *up = body;
    for (size_t i = 0; type == &tree_up_type && i < channel->tree_count; i++)
        if (channel->trees[i].serial == up->channel)
            receive_all(&channel->trees[i], up);
}

static void on_opened(void *context, const void *reply, const struct error *error)
{
    struct channel_tree *tree = context;
    const struct channel *channel = tree->channel;
    if (!channel->handlers)
        return;
    /* A step outlives the controllers that its streams cross to another cluster. */
    if (!reply && tree->was_open && error->code == ERROR_CODE_UNREACHABLE &&
        !client_is_at_home(channel->session->client)) {
        client_ask(channel->session->client, &tree_open_type, &tree->open, on_opened, tree);
        return;
    }
    if (!reply) {
        channel->handlers->failed(channel->context, error);
        return;
    }
    tree->is_open = tree->was_open = true;
    send_kept(tree, NULL);
}

static void ask_to_open(void *context)
{
    const struct channel *channel = context;
    for (size_t i = 0; i < channel->tree_count; i++) {
        struct channel_tree *tree = &channel->trees[i];
        tree->is_open = false;
        client_ask(channel->session->client, &tree_open_type, &tree->open, on_opened, tree);
    }
}

static void add_tree(struct channel *channel, const struct tree_plan *plan)
{
    struct channel_tree *tree = &channel->trees[channel->tree_count++];
    *tree = (struct channel_tree){ .channel = channel,
                                   .serial = plan->credential->serial,
                                   .open = { .grant = plan->grant, .command = plan->command },
                                   .first_node = channel->node_count,
                                   .node_count = plan->credential->step->node_count };
    channel->node_count += tree->node_count;
}

struct channel *channel_open(struct session *session, const struct tree_plan *first,
                             const struct tree_plan *others, size_t other_count,
                             const struct channel_handlers *handlers, void *context)
{
    static const struct client_listener listener = { on_message, ask_to_open };
    struct channel *channel = ARENA_NEW(&session->arena, struct channel, 1);
    *channel = (struct channel){
        .session = session,
        .handlers = handlers,
        .context = context,
        .trees = ARENA_NEW(&session->arena, struct channel_tree, other_count + 1),
    };
    add_tree(channel, first);
    for (size_t i = 0; i < other_count; i++)
        add_tree(channel, &others[i]);
    channel->nodes_at_work = channel->node_count;
    channel->nodes = ARENA_NEW(&session->arena, struct channel_node, channel->node_count);
    for (const struct channel_tree *tree = channel->trees; tree <= channel->trees + other_count;
         tree++)
        for (uint32_t node = 0; node < tree->node_count; node++)
            channel->nodes[tree->first_node + node].tree = tree;
    session_listen(session, &listener, channel);
    ask_to_open(channel);
    return channel;
}

void channel_leave(struct channel *channel)
{
    for (size_t i = 0; i < channel->tree_count; i++) {
        struct tree_close close = { .channel = channel->trees[i].serial, .finished = true };
        client_send(channel->session->client, &tree_close_type, &close);
    }
    session_listen(channel->session, NULL, NULL);
    channel->handlers = NULL;
    while (channel->kept)
        drop_oldest(channel);
}

void channel_send(struct channel *channel, struct step_control control)
{
    if (channel_is_done(channel))
        return;
    control.sequence = ++channel->controls_sent;
    struct kept_control *kept = xcalloc(1, sizeof *kept);
    kept->sequence = control.sequence;
    kept->owed = channel->nodes_at_work;
    kept->input_size = control.kind == CONTROL_KIND_INPUT ? control.data.size : 0;
    wire_encode(&step_control_type, &control, &kept->encoded);
    LL_APPEND(channel->kept, kept);
    channel->kept_count++;
    channel->kept_input += kept->input_size;
    for (size_t i = 0; i < channel->tree_count; i++)
        if (channel->trees[i].is_open)
            send_down(&channel->trees[i], buffer_bytes(&kept->encoded), NULL);
}

size_t channel_room(const struct channel *channel)
{
    if (channel_is_done(channel) || channel->kept_count >= MAX_KEPT_CONTROLS)
        return 0;
    return MAX_KEPT_INPUT - channel->kept_input;
}

void channel_acknowledge(struct channel *channel, uint32_t node, uint64_t sequence)
{
    SCOPED_BUFFER(encoded);
    struct step_control control = { .kind = CONTROL_KIND_ACKNOWLEDGE, .sequence = sequence };
    wire_encode(&step_control_type, &control, &encoded);
    send_down(channel->nodes[node].tree, buffer_bytes(&encoded), &node);
}

bool channel_node_is_done(const struct channel *channel, uint32_t node)
{
    return channel->nodes[node].done;
}

bool channel_is_done(const struct channel *channel)
{
    return channel->nodes_at_work == 0;
}
