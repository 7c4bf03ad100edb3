/* Asks the controller for nodes, page after page. */
#pragma once

#include "broker/local/client.h"

/* All pages as one, in the arena. */
const struct node_page *node_pages_fetch(struct client *client, struct node_query query,
                                         struct arena *arena, struct error *error);

/* The folded names of the nodes that a list gives by name, by host name, or as localhost. */
const char *node_names_resolve(struct client *client, const char *list, struct arena *arena,
                               struct error *error);

/* The name of this host, without its domain. */
const char *this_host(struct arena *arena);
