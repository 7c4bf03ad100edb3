/* Starts the job of a ticket, if there is room for it now. */
#pragma once

#include "controller/core/schedule/queue.h"
#include "controller/core/timeline/outlook.h"

/* A start costs some tens of microseconds, most of it for the signature. */
enum { STARTS_IN_A_SLICE = 64 };

struct chance {
    hwloc_const_bitmap_t open;
    bool passes_others;    /* so it must keep out of the way of the bookings that are placed */
    hwloc_bitmap_t barren; /* see struct outlook */
};

struct outlook chance_outlook(struct core *core, const struct chance *chance,
                              const struct wish *wish, uint32_t minutes);

/* Of an array, its next task; of a heterogeneous job, all the components. A federated job may
 * only leave the queue, to wait for its lock. */
bool ticket_start(struct core *core, struct ticket *ticket, const struct chance *chance);
