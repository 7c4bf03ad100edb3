/* The second pass of the scheduler. It goes down the queue; each job starts if it can without
 * delaying those booked before it, and is otherwise booked in its turn. */
#pragma once

#include "controller/core/timeline/outlook.h"

void backfill_init(struct core *core); /* and the timeline */
void backfill_release(struct core *core);

/* Does a slice of a pass, if one is under way or due, and sets a timer for what is left. */
void backfill_advance(struct core *core, bool has_changed);
bool backfill_is_under_way(const struct core *core);

/* The nodes on which the last pass would have tried a job, had that been the last in line. False if
 * it would not have tried it at all, or if that depends on its licenses. */
bool backfill_leaves_open(struct core *core, const struct wish *wish, hwloc_bitmap_t open);
