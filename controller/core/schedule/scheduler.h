/* Starts pending jobs in the queue's order. A job that does not fit keeps those behind it off the
 * nodes that it could use, so that it cannot starve; one that needs a node that is down does not.
 */
#pragma once

#include "controller/core/state.h"

/* One slice of a pass, if anything has changed. must_schedule stays set if there is more to do. */
void scheduler_run(struct core *core);
