/* Tries the nodes' tree ports from this host, as a launch would. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/messages.h"

extern const char KNOCK_UNTRIED[];

/* For each host: NULL, what is wrong, or KNOCK_UNTRIED if the time ran out first. Only nodes that
 * reported are tried, each for `patience_ms`, and none is begun after twice that. */
const char **knock_at_nodes(const struct checkup *checkup, uint32_t patience_ms,
                            struct arena *arena);
