/* GroupUpdateTime: jobs that wait, and steps yet to come, start with their owners' present groups.
 */
#pragma once

#include <stdint.h>

struct server;

/* In each round. Returns when it is next due, on the monotonic clock. */
int64_t group_updates_advance(struct server *server, int64_t now_us);
