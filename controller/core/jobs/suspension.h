/* A suspended run keeps all that it has but its cores, and its clocks stand still. One with a
 * pause_order keeps those too. */
#pragma once

#include "controller/core/state.h"

void run_suspend(struct core *core, struct run *run, struct job *job);
void run_resume(struct core *core, struct run *run, struct job *job);

/* The part of resuming that an ending run needs too. The caller sets its state, and stores it. */
void suspension_end(struct core *core, struct run *run, struct job *job);
