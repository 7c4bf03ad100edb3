/* From the text of --dependency to the conditions in a job's record. */
#pragma once

#include "controller/core/state.h"

/* Sets the job's dependencies to those of its spec that are not yet met. */
int dependencies_resolve(struct core *core, struct job *job, struct error *error);
/* For the next run of a job: all again if they had not been met, and else only singleton. */
void dependencies_renew(struct core *core, struct job *job);

/* For a job that others may wait for. `tasks` are the part of it that is meant, or NULL. */
int check_no_cycle(struct core *core, const struct job *job, const char *tasks,
                   struct error *error);
