/* Where dependencies, licenses and mail meet the life of a run. */
#pragma once

#include "controller/core/jobs/admission.h"

/* Checks what a new job asks of these, and completes its record. */
int workflow_admit(struct core *core, struct applicant *applicant, struct job *job,
                   struct error *error);
/* Likewise for what an update has changed. `tasks` are those that it names of an array, or NULL. */
int workflow_readmit(struct core *core, const struct sender *sender, const struct job_spec *earlier,
                     const char *tasks, struct job *job, struct error *error);

/* For the table of runs: what follows from the record, what follows from a change that has just
 * been stored, and the run's leaving. */
void workflow_derive(struct core *core, struct run *run, const struct job *job);
void workflow_notice(struct core *core, struct run *run, const struct job *job,
                     enum job_state earlier_state, bool was_settled);
void workflow_forget(struct core *core, struct run *run);
