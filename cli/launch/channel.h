/* The client's end of a tree: it takes each node's reports once and in order, and delivers controls
 * to every node, across lost relays and a restart of the door. */
#pragma once

#include "cli/submit/session.h"

struct channel;

struct channel_handlers {
    /* The next numbered report of its node, or a refusal. Borrowed for the call. */
    void (*report)(void *context, const struct step_report *report);
    /* Call channel_acknowledge with these once all reports so far have been dealt with. */
    void (*wants_ack)(void *context, uint32_t node, uint64_t sequence);
    /* Every few seconds while a node is silent, with its parent's unnumbered notice. The cause is
     * `launch` if it has never answered. Return true to count it as having refused. */
    bool (*gives_up)(void *context, const struct step_report *notice);
    /* There may be room for input again. */
    void (*room)(void *context);
    /* The door would not open the tree. Nothing follows. */
    void (*failed)(void *context, const struct error *error);
};

struct tree_plan {
    const struct grant *grant;
    const struct credential *credential;
    struct bytes command;
};

/* Each piece of a heterogeneous step has its own tree, and the channel counts their nodes one after
 * another. Grants and commands must last until channel_leave. */
struct channel *channel_open(struct session *session, const struct tree_plan *first,
                             const struct tree_plan *others, size_t other_count,
                             const struct channel_handlers *handlers, void *context);
/* Tells the nodes to keep nothing more for us, whether or not they are done. */
void channel_leave(struct channel *channel);

/* Numbers the control, and keeps a copy until every node has carried it out. */
void channel_send(struct channel *channel, struct step_control control);
/* How many bytes of input may be sent now. */
size_t channel_room(const struct channel *channel);
void channel_acknowledge(struct channel *channel, uint32_t node, uint64_t sequence);

/* A node is done when it has finished or refused. */
bool channel_node_is_done(const struct channel *channel, uint32_t node);
bool channel_is_done(const struct channel *channel);
