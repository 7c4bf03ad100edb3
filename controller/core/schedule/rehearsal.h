/* Whether a waiting job would start at once if it asked for something else. It puts a draft of the
 * job's ticket to the same tests as the scheduler's two passes do. Where those depend on the course
 * of a pass it takes the worse case, so a yes can be relied on. It leaves all as it was. */
#pragma once

#include "controller/core/schedule/queue.h"

struct rehearsal {
    struct core *core;
    const struct run *run;
    struct rival *rivals; /* the bookings of all plans */
    size_t rival_count;
    bool is_booked;           /* one of them is its own, and placed */
    size_t tickets;           /* of the job that is being tried */
    hwloc_bitmap_t contested; /* the nodes that more than one of them would claim */
    uint64_t shapes_made;     /* by the core, before it began */
    uint64_t last_work;       /* of the timeline's: beyond it every answer is no */
};

struct rehearsal rehearsal_begin(struct core *core, const struct run *run);
void rehearsal_end(struct rehearsal *rehearsal);

/* If not, every answer is no. */
bool rehearsal_can_tell(const struct core *core, const struct run *run, const struct job *job);
/* `job` is an edited copy of the run's record. */
bool rehearsal_starts(struct rehearsal *rehearsal, const struct job *job);
bool rehearsal_is_spent(const struct rehearsal *rehearsal);
