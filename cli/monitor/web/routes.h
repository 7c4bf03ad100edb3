/* From a path to its answer. Each is made once and kept while it holds, so that one more open page
 * costs the controller nothing. */
#pragma once

#include "cli/monitor/web/site.h"

#include <microhttpd.h>

struct route_options {
    bool shows_private; /* visitors see what this process's user may */
    bool only_metrics;
};

struct routes;

struct routes *routes_new(struct ev_loop *loop, struct site *site, struct route_options options);
/* No connection is left suspended. */
void routes_destroy(struct routes **routes);

/* Queues the response, or suspends the connection until it is worth calling again. */
enum MHD_Result routes_serve(struct routes *routes, struct MHD_Connection *connection,
                             const char *path);
