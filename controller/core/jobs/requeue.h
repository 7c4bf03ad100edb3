/* A requeue closes a batch job's run, and opens another with the same id. The new one waits until
 * the nodes of the old one have confirmed its end. */
#pragma once

#include "controller/core/jobs/lifecycle.h"

struct requeue {
    enum hold hold;
    enum job_reason hold_reason; /* shown in place of who holds it */
    bool special_exit;
    int64_t begin;     /* if it is to pause */
    bool is_automatic; /* it counts towards MaxBatchRequeue */
};

/* Of a run that is not pending. One that has not ended ends so. One that is over is forgotten.
 * The components of a heterogeneous job all go together. */
void run_requeue(struct core *core, struct run *run, struct job *job, struct ending ending,
                 struct requeue requeue);

/* RequeueExit and RequeueExitHold: whether a run that ends so is to be requeued, and how. */
bool requeue_is_due(struct core *core, const struct job *job, int64_t start_time,
                    struct ending *ending, struct requeue *out);
/* Returns whether the run was requeued instead of ending so. */
bool run_requeue_on_exit(struct core *core, struct run *run, struct job *job, struct ending ending);
