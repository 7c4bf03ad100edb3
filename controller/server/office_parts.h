/* What office.c, duty.c and standing.c share. */
#pragma once

#include "controller/replica/replica.h"
#include "controller/server/incoming.h"
#include "controller/server/office.h"
#include "controller/store/workers.h"

struct office {
    struct ev_loop *loop;
    struct server_options options;
    struct signing_key key;
    char *cluster, *host;

    struct store *store;
    struct steady steady;
    struct hub *hub;
    struct replica *replica; /* NULL without a standby */
    ev_prepare round;
    bool has_new_settings;    /* from the other controller, and not yet read */
    uint64_t settings_commit; /* which brings them */

    struct server *server;
    enum {
        SERVER_NONE,
        SERVER_NEW, /* it notes commits, and waits until the earlier ones can be read */
        SERVER_LOADING,
        SERVER_WARM, /* it keeps up with the other controller's commits */
        SERVER_COMPLETING,
        SERVER_READY,
        SERVER_RUNNING,
    } stage;
    bool is_stale;        /* the store has changed in a way that the server cannot follow */
    bool reads_files;     /* the next server's settings are those on disk, as after any restart */
    uint64_t first_noted; /* commit, or zero */
    struct workers *loader;
    struct task loading;
    int load_result;
    struct error load_error;

    struct takeover *takeovers;
    bool has_followed; /* the other controller has led since this one last did */
    bool hears_other;  /* as was last announced */
    bool steps_aside;  /* its store fails, and the other controller may take over */
    bool is_troubled, has_failed, finishing;
};

void office_configure(void *office, const struct configuration *configuration);

/* duty.c */
void duty_make_server(struct office *office);
int duty_start_server(struct office *office, struct error *error); /* once it is loaded */
/* One step towards the duty. Returns whether the replica should be asked again. */
bool duty_advance(struct office *office, enum duty duty);
/* For each of the other controller's commits, and with NULL for a snapshot. */
void duty_absorb(void *office, const struct shipped_commit *commit);
void duty_follow_settings(struct office *office); /* in each round */

/* standing.c */
/* Answers ping, controller_query and controller_takeover. Returns false for any other request. */
bool standing_answer(struct office *office, const struct incoming *request);
void takeovers_advance(struct office *office); /* in each round */
void takeovers_release(struct office *office);
/* Announce how a server has come to be in control; and in each round, how the other fares. */
void standing_announce_start(struct office *office);
void standing_watch_other(struct office *office);
