/* Preemption and time slicing. Like all else, their state follows from the records: a pending job
 * may have a promise, and one that has started an eviction or a pause. */
#pragma once

#include "controller/core/jobs/lifecycle.h"

void preempt_init(struct core *core);
void preempt_release(struct core *core); /* after the runs */

void preempt_derive(struct core *core, struct run *run, const struct job *job);
void preempt_forget(struct core *core, struct run *run);

/* After the scheduler: picks victims if it made a pass, starts the jobs whose victims have left,
 * and resumes those whose cores are free again. */
void preempt_advance(struct core *core);

/* For the record of a run that is about to start, and for one that is shown. */
void preempt_describe_start(struct core *core, const struct run *run, struct job *job);
void preempt_show(struct core *core, const struct run *run, struct job *job);

/* A job that ends in its grace time has been preempted. Returns whether it was ended so. */
bool preempt_takes_ending(struct core *core, struct run *run, struct job *job,
                          struct ending ending);
