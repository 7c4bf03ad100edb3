/* Runs from their rows, for a restart and for a standby. A run that holds nodes is deferred until
 * all others are there: a standby need then know nothing of what is on the nodes, or of steps. */
#pragma once

#include "controller/core/state.h"

/* Takes the place of any earlier row with that serial. NULL only removes that. `encoded` may be
 * empty. */
void job_restore(struct core *core, uint64_t serial, const struct job *job, struct bytes encoded);
void jobs_restore_deferred(struct core *core);

/* Looks at a few runs, and forgets those whose time has come. No timer rings before core_start. */
void jobs_forget_some(struct core *core, int64_t time);
