/* One client's connection to the door. Private to broker/door. */
#pragma once

#include "broker/door/door.h"
#include "broker/door/pace.h"
#include "broker/door/stream.h"

/* What one user has at this door, over all their connections. */
struct tally {
    uint32_t uid;
    size_t visitors, requests, bytes, buffer_bytes, tree_bytes, subscriptions;
    struct pace pace;
    struct tally *prev, *next;
};

/* It outlives its link until what it asked for is answered. */
struct visitor {
    struct door *door;
    struct link *link;
    struct sender sender;
    struct tally *tally;
    struct errand *errands;
    struct tie tie;
    uint64_t tie_cluster; /* as in an envelope */
    struct tree_client tree_client;
    struct stream *stream;    /* if its trees are in a linked cluster */
    size_t gathering;         /* the size of a large message that is on its way in */
    struct message postponed; /* a tree_open that came before the tree had started */
    struct buffer postponed_body;
    size_t buffer_bytes, tree_bytes, subscriptions; /* its parts of the tally */
    struct place_in_line place;
    struct proof_under_check *check;
    struct error *refusal; /* of its proof, and so of all that it asks */
    bool has_spoken;
    bool has_trees, is_behind; /* in reading */
    struct visitor *prev, *next;
};

struct door {
    struct ev_loop *loop;
    ev_io listener;
    ev_timer rest; /* for when descriptors have run out */
    struct uplink *uplink;
    struct tree *tree;
    struct feed *feed;
    struct visitor *visitors;
    struct tally *tallies;
    struct stream *streams;
    size_t visitor_count, max_visitors;
    char *path;
    struct plugin_helper *auth; /* NULL until there is an auth plugin */
    bool checks_proofs;
};

/* Takes the descriptor. */
void visitor_greet(struct visitor *visitor, int fd);
void visitor_take_turn(struct place_in_line *place);
void visitor_resume(struct visitor *visitor);
void visitor_refuse(struct visitor *visitor, uint64_t id, const struct error *error);
/* Closes the link as a restart of the door would, so that the client comes back and opens its
 * trees. */
void visitor_send_round(struct visitor *visitor);
/* Closes the link and forgets the requests, without ending what is tied. */
void visitor_release(struct visitor *visitor);

/* Releases the visitor, and frees it. */
void door_see_off(struct visitor *visitor);
