/* The controller daemon: the core, driven by the hub and remembered by the store. */
#pragma once

#include "broker/bus/hub.h"
#include "schemas/settings/settings.h"

/* Borrowed for the server's life. */
struct server_options {
    const struct settings *settings;
    const struct passport *passport;
    const struct host *hosts;
    size_t host_count;
    const char *state_folder;
    uint32_t operator_uid;
};

struct server;

/* Restores the core from the store, and serves from when the loop runs. */
struct server *server_new(struct ev_loop *loop, const struct server_options *options,
                          struct error *error);
/* After the loop has been broken: commits what is pending, and sends what waited for that. */
int server_finish(struct server *server, struct error *error);
void server_destroy(struct server **server);
