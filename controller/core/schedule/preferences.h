/* Of the places where a job fits, the one that it or the site would rather have: idle cores before
 * shared ones, the nodes of --prefer, few switches, or the least loaded nodes. */
#pragma once

#include "controller/core/schedule/fit.h"

/* Adds --prefer, and the bounds of separate networks, to a constraint that has been parsed. */
int preferences_constrain(struct core *core, const struct job_spec *spec, struct shape *shape,
                          struct error *error);

/* As fit_find, for a run that is to start now. It also fails while the run waits for --switches,
 * and then sees to it that the scheduler runs when that wait is over. */
bool preferences_fit(struct core *core, struct run *run, const struct shape *shape,
                     const struct pool *pool, struct fit *out);
