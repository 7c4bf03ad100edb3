/* Requests through the door of one chosen member. */
#pragma once

#include "cli/cluster/cluster.h"

/* As client_call, on a connection of its own. Fails at once if the door is not open. */
const void *member_ask(const struct member *member, const struct wire_type *type,
                       const void *request, uint32_t ttl_ms, struct arena *arena,
                       struct error *error);

/* Asks the primary (1) or the standby (2) how it stands. NULL if it does not answer. */
const struct controller_status *member_ask_controller(const struct member *member,
                                                      uint32_t controller, uint32_t ttl_ms,
                                                      struct arena *arena);

/* Every node that the controller has, as one page. */
const struct node_page *member_list_nodes(const struct member *member, struct arena *arena,
                                          struct error *error);
