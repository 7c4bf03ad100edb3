/* The follower's half of replication: it puts pieces together, and gives them to the store. */
#pragma once

#include "controller/replica/replica.h"

struct receiver {
    const struct replica_options *options;
    uint64_t session, pieces; /* the session is zero after a piece that could not be used */
    struct buffer commit;
    char *snapshot_path;
    int snapshot;
};

void receiver_init(struct receiver *receiver, const struct replica_options *options);
void receiver_release(struct receiver *receiver);

/* The piece must be from the leader that the store's reign names. */
void receiver_take(struct receiver *receiver, const struct replica_piece *piece);
