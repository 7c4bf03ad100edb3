/* A preemptor leaves the queue with a promise of room. Its nodes take no other work, but for other
 * promises, until its victims have left and it has started. */
#pragma once

#include "controller/core/preempt/trial.h"

enum { MAX_PROMISES = 1024 };

/* Promises each bid its fit. Fails only if an array's next task can have no id. */
bool promise_make(struct trial *trial);

void promise_update(struct core *core, struct run *run, const struct job *job);
void promise_forget(struct core *core, struct run *run);

/* Starts the jobs that have their room on these nodes, and sends back those that never will. */
void promises_review(struct core *core, hwloc_const_bitmap_t nodes);
