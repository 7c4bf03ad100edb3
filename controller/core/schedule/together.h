/* Finds nodes for all the components of a heterogeneous job at once. Each component has shapes that
 * no other job has, since it can fail where its like would fit. */
#pragma once

#include "controller/core/schedule/start.h"

/* Refuses components that fit one by one, but not side by side, even with every node idle. */
int together_check(struct core *core, const struct job *components, size_t count,
                   struct error *error);

/* Whether all components are ready, and would have room once other jobs have ended. */
bool together_can_wait(struct core *core, const struct run *run);

/* Starts all the components of the run's job, or none. */
bool together_start(struct core *core, const struct run *run, const struct chance *chance);
