/* One spell of control: the core, driven by the hub and remembered by the store. */
#pragma once

#include "controller/server/configuration.h"
#include "controller/server/incoming.h"
#include "controller/store/store.h"

/* Borrowed for the server's life. */
struct server_options {
    struct configuration_paths paths;
    const struct passport *passport;
    const char *state_folder;
};

/* What outlives the server. */
struct server_host {
    struct store *store;
    struct hub *hub;
    const struct signing_key *key;
    void (*configure)(void *context, const struct configuration *in_force);
    void (*keep_alive)(void *context); /* often, while the server holds up the loop */
    bool (*is_in_step)(void *context); /* the other controller, if there is one */
    void *context;
};

struct server;

struct retention server_retention(const struct settings *settings);

struct server *server_new(struct ev_loop *loop, const struct server_options *options,
                          const struct server_host *host);
/* Takes the configuration, and restores from the store all that a standby keeps up with. It changes
 * nothing, and may run on any thread. */
int server_load(struct server *server, struct configuration *configuration, struct error *error);
/* On the loop's thread: each commit of the other controller is noted from before the loading on,
 * and the core catches up with them after it. If either fails, a new server has to be loaded. */
bool server_note_commit(struct server *server, const struct shipped_commit *commit);
bool server_catch_up(struct server *server);
/* Once it is loaded: lets the linked clusters in, so that they hear at once of a takeover. */
void server_admit_peers(struct server *server);
/* Restores the rest, on any thread. The store must hold what the core has caught up with, and stay
 * so until the start. */
int server_complete(struct server *server, struct error *error);
int server_start(struct server *server, struct error *error);
void server_destroy(struct server **server);

/* The rest is for a server that has started. */
void server_grant(struct server *server, struct sender *sender); /* as core_grant */
void server_take_request(struct server *server, const struct incoming *request);
void server_take_guest(struct server *server, const struct guest_request *guest);
void server_connection_lost(void *server, uint32_t host);
void server_committed(struct server *server); /* or more has become durable */
void server_reload(struct server *server);
void server_tell(struct server *server, const struct cluster_news *news); /* as core_tell */

/* Stops reading requests, or goes on after all. It is drained when all is durable and sent. */
void server_wind_down(struct server *server, bool winds_down);
bool server_is_drained(const struct server *server);
bool server_is_shut_down(const struct server *server, uint32_t *by_host); /* with scontrol */
