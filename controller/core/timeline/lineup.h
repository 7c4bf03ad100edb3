/* The tickets that one pass of backfill goes through, in the queue's order. */
#pragma once

#include "controller/core/schedule/queue.h"

/* The queue changes between slices, so a ticket is kept by name. */
struct place_in_line {
    uint64_t serial;
    const struct live_partition *partition;
    uint32_t choice;
};

struct lineup {
    struct place_in_line *places;
    size_t count;
    size_t plannable; /* the first so many; the others may only start */
};

void lineup_make(struct core *core, struct lineup *lineup);
void lineup_release(struct lineup *lineup);
/* Whether it would get a place, as the last of so many tickets that replace its run's. */
bool lineup_would_have(struct core *core, const struct ticket *draft, size_t tickets);

struct ticket *lineup_ticket(struct core *core,
                             struct place_in_line place); /* NULL if it is gone */
