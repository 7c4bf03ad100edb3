/* The controller daemon: the core, driven by the hub and remembered by the store. */
#pragma once

#include "broker/bus/hub.h"
#include "controller/server/configuration.h"

/* Borrowed for the server's life. */
struct server_options {
    struct configuration_paths paths;
    const struct passport *passport;
    const char *state_folder;
};

struct server;

/* Restores the core from the store, and serves from when the loop runs. */
struct server *server_new(struct ev_loop *loop, const struct server_options *options,
                          struct error *error);
/* Reads the settings and the roster again, as a restart would. */
void server_reload(struct server *server);
/* After the loop has been broken: commits what is pending, and sends what waited for that. */
int server_finish(struct server *server, struct error *error);
void server_destroy(struct server **server);
