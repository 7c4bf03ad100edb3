/* Applies one change to each run that a filter names. */
#pragma once

#include "controller/core/siblings/routes.h"

struct target {
    const struct request *request;
    const struct job_ref *ref; /* NULL if the job was not named by id */
    struct run *run;
    struct job *job;
};

struct change {
    /* Checks it and edits the record. Nothing else may change, for the run may be a bundle from
     * which the job has yet to be split off. */
    int (*prepare)(struct core *core, const struct target *target, struct error *error);
    void (*commit)(struct core *core, const struct target *target);
    enum reach (*reach)(const struct target *target); /* without it, REACH_COPY */
    bool keeps_tasks_together; /* named tasks of a bundle stay one run, however few they are */
};

/* Answers the request with job_results. Without ids it sweeps the whole queue, and if that is long
 * the rest is left to sweeps_advance, which gives each sweep a slice in turn. */
int change_jobs(struct core *core, const struct request *request, const struct job_filter *filter,
                const struct change *change, struct error *error);
void sweeps_advance(struct core *core);
/* A sweep waits for the locks of federated jobs, and looks again when it is woken. */
bool sweeps_have_work(const struct core *core);
void sweeps_wake(struct core *core);
void sweeps_release(struct core *core);
