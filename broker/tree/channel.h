/* One tree as one daemon sees it: what is above, and the branches below. Private to broker/tree. */
#pragma once

#include "broker/runtime/soon.h"
#include "broker/tree/peers.h"
#include "broker/tree/tree.h"
#include "schemas/values/hostlist.h"

#include <uthash.h>

/* A run of the step's nodes. Its first is the child, and the relay for the rest. */
struct branch {
    uint32_t first, count;
    struct route child;
    bool connected; /* if not, it waits for the next retry */
    bool has_answered;
    unsigned unanswered_checks; /* on this connection */
    unsigned silent_checks;     /* on any */
};

struct channel {
    struct tree *tree;
    uint64_t serial;
    uint32_t uid;               /* the credential's */
    struct tree_client *client; /* above a root */
    struct route parent;        /* above a relay */
    uint8_t parent_key[KEY_SIZE];
    unsigned checks_since_parent;

    struct arena arena;       /* holds the next two */
    struct tree_branch given; /* at a root, all the nodes */
    struct hostlist nodes;
    struct branch *branches;
    size_t branch_count;
    ev_timer retry, check;

    struct arena gathered; /* reports on their way up */
    struct bytes *reports;
    size_t report_count, report_bytes;
    struct soon send_reports;

    UT_hash_handle hh;
};

struct tree {
    struct ev_loop *loop;
    const struct passport *passport;
    const struct hosts *hosts;
    const struct node_handlers *handlers;
    void *context;
    struct peers *peers;
    struct channel *roots, *relays; /* by serial; a node can be both for one tree */
    bool started;
};

struct channel *channel_find(struct channel *table, uint64_t serial);

/* Takes the arena, in which the nodes live. */
struct channel *channel_new(struct tree *tree, const struct credential *credential,
                            struct tree_client *client, const struct tree_branch *given,
                            struct arena *arena, struct hostlist nodes);
void channel_destroy(struct channel *channel);
/* Tells the branches and this node, and destroys it. */
void channel_close(struct channel *channel, bool finished);

void channel_pass_down(struct channel *channel, const struct message *message,
                       const struct tree_down *down);
void channel_pass_up(struct channel *channel, const struct bytes *reports, size_t count);

/* branches.c: growing them, watching them and mending them. */
void branches_grow(struct channel *channel, uint32_t limit); /* zero is only TreeWidth */
void branches_release(struct channel *channel);
struct branch *branch_of_child(const struct channel *channel, const struct route *child);
void branch_answered(struct channel *channel, struct branch *branch, bool attached);
void branch_lost(struct channel *channel, struct branch *branch);
