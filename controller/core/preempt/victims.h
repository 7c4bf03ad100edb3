/* Chooses the jobs that must make way: the lowest that will do, and none that could be spared. */
#pragma once

#include "controller/core/preempt/trial.h"

struct victim {
    struct run *run; /* stands for all the components of its job */
    enum preempt_action action;
};

/* Fails if no choice lets the trial's job start. Otherwise its bids have their fits. There may be
 * no victims, if enough jobs are leaving already. They are in the scratch arena. */
bool victims_choose(struct trial *trial, struct victim **out, size_t *count);
