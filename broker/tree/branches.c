/* A closed connection tells at once that a child is gone; the periodic check finds the rest: a
 * frozen child, a cut cable, a child that hangs from another parent. */
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "broker/tree/channel.h"

#define CHECK_SECONDS 4.0
#define FIRST_RETRY_SECONDS 0.025
#define SLOWEST_RETRY_SECONDS 1.0

enum { CHECKS_FOR_A_CHILD = 3, CHECKS_FOR_A_PARENT = 8, DEFAULT_FAN_OUT = 32 };

static void report_for_node(struct channel *channel, struct step_report report)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&step_report_type, &report, &encoded);
    struct bytes bytes = buffer_bytes(&encoded);
    channel_pass_up(channel, &bytes, 1);
}

/* Tasks may well run behind a silent daemon, so the client chooses whether to wait. */
static void report_silence(struct channel *channel, const struct branch *branch)
{
    const struct tree *tree = channel->tree;
    const struct host *host = hosts_named(tree->hosts, channel->nodes.names[branch->first]);
    FREED char *text = xasprintf("%s gets no answer from %s", tree->passport->name,
                                 host && host->address ? host->address : "it");
    report_for_node(channel, (struct step_report){ .kind = REPORT_KIND_NOTICE,
                                                   .node = branch->first,
                                                   .cause = branch->has_answered ? END_CAUSE_LOST
                                                                                 : END_CAUSE_LAUNCH,
                                                   .text = text });
}

static void open_branch(struct channel *channel, struct branch *branch, uint64_t generation)
{
    struct peers *peers = channel->tree->peers;
    struct error error;
    while (branch->count > 0 &&
           peers_reach(peers, channel->nodes.names[branch->first], &branch->child, &error) < 0) {
        report_for_node(channel, (struct step_report){ .kind = REPORT_KIND_REFUSED,
                                                       .node = branch->first,
                                                       .text = error.message });
        branch->first++;
        branch->count--;
    }
    branch->connected = branch->count > 0;
    branch->unanswered_checks = 0;
    if (!branch->connected)
        return;

    SCOPED_BUFFER(storage);
    struct tree_branch order = channel->given;
    order.first = branch->first;
    order.count = branch->count;
    order.generation = generation;
    struct message message = message_of(&tree_branch_type, &order, &storage);
    peers_send_down(peers, &branch->child, &message);
}

/* A repair outranks all that came before it, so an order from a dead relay that arrives late loses.
 */
static void reopen_branch(struct channel *channel, struct branch *branch)
{
    uint64_t now = (uint64_t)clock_steady_us(), given = channel->given.generation;
    open_branch(channel, branch, now > given ? now : given + 1);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct channel *channel = CONTAINER_OF(timer, struct channel, retry);
    ev_timer_stop(loop, timer);
    if (timer->repeat < SLOWEST_RETRY_SECONDS / 2)
        timer->repeat *= 2;
    for (size_t i = 0; i < channel->branch_count; i++)
        if (!channel->branches[i].connected)
            reopen_branch(channel, &channel->branches[i]);
}

static void on_check(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct channel *channel = CONTAINER_OF(timer, struct channel, check);
    if (!channel->client && ++channel->checks_since_parent > CHECKS_FOR_A_PARENT) {
        channel_close(channel, false);
        return;
    }
    SCOPED_BUFFER(storage);
    struct tree_check check = { .channel = channel->serial };
    struct message message = message_of(&tree_check_type, &check, &storage);
    for (size_t i = 0; i < channel->branch_count; i++) {
        struct branch *branch = &channel->branches[i];
        if (branch->count > 0 && branch->silent_checks++ >= (branch->has_answered ? 2 : 1))
            report_silence(channel, branch);
        if (branch->connected && branch->unanswered_checks++ == CHECKS_FOR_A_CHILD)
            peers_abandon(channel->tree->peers, &branch->child);
        else if (branch->connected)
            peers_send_down(channel->tree->peers, &branch->child, &message);
    }
}

static uint32_t fan_out(const struct channel *channel)
{
    const struct tree *tree = channel->tree;
    /* A root on the step's first node leaves the fanning out to itself as a relay. */
    if (channel->client && tree->handlers &&
        strcmp(channel->nodes.names[0], tree->passport->name) == 0)
        return 1;
    return tree->hosts->directory->fan_out ? tree->hosts->directory->fan_out : DEFAULT_FAN_OUT;
}

void branches_grow(struct channel *channel, uint32_t limit)
{
    uint32_t own = channel->client ? 0 : 1;
    uint32_t first = channel->given.first + own, left = channel->given.count - own;
    uint32_t width = fan_out(channel);
    for (uint32_t slots = limit && limit < width ? limit : width; left > 0 && slots > 0; slots--) {
        uint32_t count = (left - 1) / slots + 1;
        APPEND(channel->branches, channel->branch_count,
               (struct branch){ .first = first, .count = count });
        open_branch(channel, &channel->branches[channel->branch_count - 1],
                    channel->given.generation);
        first += count;
        left -= count;
    }
    ev_timer_init(&channel->retry, on_retry, 0, FIRST_RETRY_SECONDS);
    ev_timer_init(&channel->check, on_check, CHECK_SECONDS, CHECK_SECONDS);
    ev_timer_start(channel->tree->loop, &channel->check);
}

void branches_release(struct channel *channel)
{
    ev_timer_stop(channel->tree->loop, &channel->retry);
    ev_timer_stop(channel->tree->loop, &channel->check);
    free(channel->branches);
}

struct branch *branch_of_child(const struct channel *channel, const struct route *child)
{
    for (size_t i = 0; channel && i < channel->branch_count; i++)
        if (channel->branches[i].connected && route_equal(&channel->branches[i].child, child))
            return &channel->branches[i];
    return NULL;
}

void branch_answered(struct channel *channel, struct branch *branch, bool attached)
{
    branch->unanswered_checks = branch->silent_checks = 0;
    branch->has_answered = true;
    /* A relay that has lost its own parent must not take children back from their new one. */
    if (!attached && channel->checks_since_parent <= 2)
        reopen_branch(channel, branch);
}

/* The next node takes the lost child's place, so adopting a whole branch costs one connection. The
 * child is kept as a leaf, for when its daemon comes back. */
void branch_lost(struct channel *channel, struct branch *branch)
{
    struct branch orphans = { .first = branch->first + 1, .count = branch->count - 1 };
    log_debug("a tree has lost %s", channel->nodes.names[branch->first]);
    branch->count = 1;
    branch->connected = false;
    if (orphans.count > 0) {
        APPEND(channel->branches, channel->branch_count, orphans);
        reopen_branch(channel, &channel->branches[channel->branch_count - 1]);
    }
    if (!ev_is_active(&channel->retry))
        ev_timer_again(channel->tree->loop, &channel->retry);
}
