/* The leader's half of replication: it sends the other controller each commit that it lacks, after
 * a snapshot if its store has diverged or is too far behind. */
#pragma once

#include "controller/replica/links.h"
#include "controller/store/store.h"

struct shipper;

struct shipper *shipper_new(struct ev_loop *loop, struct store *store, struct links *links,
                            const char *folder);
void shipper_destroy(struct shipper **shipper);

/* For one spell of control, which begins with an idle store. */
void shipper_begin(struct shipper *shipper, uint64_t epoch);
void shipper_end(struct shipper *shipper);

/* With the last beat of a controller that follows this one, or NULL if there is none. */
void shipper_advance(struct shipper *shipper, const struct replica_beat *follower);
void shipper_beat(struct shipper *shipper);

struct shipping {
    bool keeps_up; /* commits are flowing, and being confirmed */
    bool is_close; /* so few are unconfirmed that waiting for them would not be noticed */
    uint64_t newest, confirmed;                 /* as in a position */
    uint64_t newest_written, confirmed_written; /* as in store_written */
    int64_t behind_since_us;                    /* monotonic; zero if all is confirmed */
};

struct shipping shipper_status(const struct shipper *shipper);
