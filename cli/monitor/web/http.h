/* libmicrohttpd, driven by the event loop, with the limits that every request is held to. */
#pragma once

#include "cli/monitor/web/listener.h"
#include "cli/monitor/web/routes.h"

struct http;

/* Takes the listener's socket, and borrows the rest. */
struct http *http_new(struct ev_loop *loop, const struct web_listener *listener,
                      const struct word_list *names, struct routes *routes, struct error *error);
/* Destroy the routes first, since they may hold connections. */
void http_destroy(struct http **http);
