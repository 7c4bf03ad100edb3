/* One of a pair of controllers: it keeps the two stores alike, and works out with the other and the
 * witness which of them is in control. tests/models/takeover.pml models its rules. */
#pragma once

#include "broker/keys/passport.h"
#include "controller/store/steady.h"
#include "controller/store/store.h"

/* All is borrowed for the replica's life. */
struct replica_options {
    const struct passport *passport;
    struct store *store;
    struct steady *steady;
    const char *folder; /* the store's */
    struct bytes signing_key;

    /* The store has taken this commit of the other's, or with NULL a snapshot. */
    void (*absorbed)(void *context, const struct shipped_commit *commit);
    /* store_durable has moved. */
    void (*confirmed)(void *context);
    /* A message has come, and replica_advance is due. */
    void (*stir)(void *context);
    void *context;
};

enum duty {
    DUTY_FOLLOW,
    DUTY_PREPARE, /* it is to serve as soon as that is confirmed */
    DUTY_SERVE,
    DUTY_WIND_DOWN, /* take no more requests, finish, and stop serving */
};

struct replica;

/* The roster's other controller, or NULL. */
const struct host *replica_partner(const struct directory *roster, const char *name);
/* For a roster in which there is one. */
int replica_check_roster(const struct directory *roster, const struct passport *passport,
                         struct error *error);

struct replica *replica_new(struct ev_loop *loop, const struct replica_options *options,
                            struct error *error);
void replica_destroy(struct replica **replica);
/* At the start, and whenever either changes. It copies what it needs. */
void replica_configure(struct replica *replica, const struct directory *roster,
                       const struct settings *settings);

/* Call it before the loop sleeps, and do as it says at once. */
enum duty replica_advance(struct replica *replica, bool is_serving);
/* Whether it could serve at once. Only then does it ask for control that the other still has. */
void replica_set_warm(struct replica *replica, bool is_warm);
void replica_committed(struct replica *replica); /* after each of the store's commits */
/* For work that holds up the loop: call it often, or the controller is taken for dead. */
void replica_keep_alive(struct replica *replica);

/* What an admin asks of it, until further notice. Force is used only if nothing else works. */
enum wish { WISH_NONE, WISH_CONTROL, WISH_FORCE };
void replica_wish(struct replica *replica, enum wish wish);
void replica_shut_down_other(struct replica *replica);

bool replica_is_primary(const struct replica *replica); /* it is the roster's first controller */
/* Whether its store may hold, from before, what is neither acknowledged nor safe to tell of. */
bool replica_may_be_ahead(const struct replica *replica);
/* Why the cluster is not served, or NULL. Borrowed until the next replica_advance. */
const char *replica_trouble(const struct replica *replica);
void replica_describe(const struct replica *replica, struct controller_status *status);
