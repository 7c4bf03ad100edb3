/* Starts pending jobs, in two passes. The first is cheap and strict: a job that does not fit keeps
 * those behind it off the nodes that it could use, unless it needs a node that is down. The second
 * is backfill, which lets them pass where they do not delay it. */
#pragma once

#include "controller/core/state.h"

/* One slice of each, if anything has changed. */
void scheduler_run(struct core *core);
void scheduler_run_at_once(struct core *core);    /* without waiting for a sched plugin */
bool scheduler_has_work(const struct core *core); /* that it could do at once */

/* The nodes that a shape which does not fit keeps from those behind it. */
hwloc_const_bitmap_t scheduler_claim(const struct core *core, const struct shape *shape);
