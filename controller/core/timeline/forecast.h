/* When a job would start, behind the jobs that are booked ahead of it. It changes nothing. */
#pragma once

#include "controller/core/timeline/search.h"

/* What keeps a job from starting now: a bit for each. */
enum shortage {
    SHORT_OF_NODES = 1 << 0, /* too many of those that would do are down or drained */
    SHORT_OF_CORES = 1 << 1,
    SHORT_OF_MEMORY = 1 << 2,
    SHORT_OF_DEVICES = 1 << 3,
    SHORT_OF_LICENSES = 1 << 4,
    SHORT_OF_PRIORITY = 1 << 5, /* there is room, and it is booked or reserved for others */
};

struct forecast {
    int64_t start;  /* NEVER if it waits for nodes that are down, or for jobs without a limit */
    struct fit fit; /* in the scratch arena, without devices; empty if it waits for nodes */
    unsigned shortages;
};

/* The job may be in the queue, or only thought of. */
struct forecast forecast_start(struct core *core, const struct shape *shape, const struct job *job);

/* For a job that does not start now. */
unsigned forecast_shortages(struct core *core, const struct wish *wish);
/* The nodes as if they had all of their cores, memory and devices, but for one kind. It is good
 * until the timeline is next looked at. */
struct pool forecast_pool_short_of(struct core *core, const struct wish *wish, enum shortage kind);
