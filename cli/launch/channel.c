#include "cli/launch/channel.h"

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
};

/* It lives in the session's arena, since the answer to tree_open may come after it is closed. */
struct channel {
    struct session *session;
    const struct channel_handlers *handlers; /* NULL once closed */
    void *context;
    uint64_t serial;
    struct tree_open open;
    bool is_open;

    struct channel_node *nodes;
    uint32_t node_count, nodes_at_work;

    struct kept_control *kept;
    uint64_t controls_sent;
    size_t kept_count, kept_input;
};

static void send_down(const struct channel *channel, struct bytes control, const uint32_t *node)
{
    struct tree_down down = {
        .channel = channel->serial, .control = control, .one_node = node, .node = node ? *node : 0
    };
    client_send(channel->session->client, &tree_down_type, &down);
}

/* To one node, or with NULL to all. A node passes over those that it has had. */
static void send_kept(const struct channel *channel, const uint32_t *node)
{
    for (const struct kept_control *control = channel->kept; control; control = control->next)
        if (!node || control->sequence > channel->nodes[*node].controls_done)
            send_down(channel, buffer_bytes(&control->encoded), node);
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
        send_kept(channel, &report->node);
    if (!node->done && report->kind == REPORT_KIND_REFUSED)
        take(channel, report);
    if (report->kind < REPORT_KIND_OUTPUT)
        return;
    if (!node->done && report->sequence == node->reports_taken + 1) {
        node->reports_taken++;
        take(channel, report);
    }
    if (report->wants_ack && report->sequence <= node->reports_taken)
        channel->handlers->wants_ack(channel->context, report->node, node->reports_taken);
}

static void on_message(void *context, const struct wire_type *type, const void *body)
{
    struct channel *channel = context;
    const struct tree_up *up = body;
    if (type != &tree_up_type || up->channel != channel->serial)
        return;
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < up->reports_count; i++) {
        struct step_report report;
        struct error error;
        if (wire_decode(&step_report_type, up->reports[i], &arena, &report, &error) == 0 &&
            report.node < channel->node_count)
            receive(channel, &report);
    }
}

static void on_opened(void *context, const void *reply, const struct error *error)
{
    struct channel *channel = context;
    if (!channel->handlers)
        return;
    if (!reply) {
        channel->handlers->failed(channel->context, error);
        return;
    }
    channel->is_open = true;
    send_kept(channel, NULL);
}

static void ask_to_open(struct channel *channel)
{
    channel->is_open = false;
    client_ask(channel->session->client, &tree_open_type, &channel->open, on_opened, channel);
}

static void on_reconnected(void *context)
{
    struct channel *channel = context;
    ask_to_open(channel);
}

struct channel *channel_open(struct session *session, const struct grant *grant,
                             const struct credential *credential, struct bytes command,
                             const struct channel_handlers *handlers, void *context)
{
    static const struct client_listener listener = { on_message, on_reconnected };
    uint32_t node_count = credential->step->node_count;
    struct channel *channel = ARENA_NEW(&session->arena, struct channel, 1);
    *channel = (struct channel){
        .session = session,
        .handlers = handlers,
        .context = context,
        .serial = credential->serial,
        .open = { .grant = grant, .command = command },
        .nodes = ARENA_NEW(&session->arena, struct channel_node, node_count),
        .node_count = node_count,
        .nodes_at_work = node_count,
    };
    session_listen(session, &listener, channel);
    ask_to_open(channel);
    return channel;
}

void channel_close(struct channel *channel)
{
    struct tree_close close = { .channel = channel->serial, .finished = true };
    client_send(channel->session->client, &tree_close_type, &close);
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
    if (channel->is_open)
        send_down(channel, buffer_bytes(&kept->encoded), NULL);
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
    send_down(channel, buffer_bytes(&encoded), &node);
}

bool channel_node_is_done(const struct channel *channel, uint32_t node)
{
    return channel->nodes[node].done;
}

bool channel_is_done(const struct channel *channel)
{
    return channel->nodes_at_work == 0;
}
