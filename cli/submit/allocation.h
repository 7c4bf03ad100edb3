/* Submitting a job, and for srun and salloc waiting for it, holding it and giving it back. */
#pragma once

#include "cli/submit/request.h"
#include "cli/submit/session.h"

/* Completes the message from the request, sends it, and shows the controller's warnings. */
const struct job_submitted *submit_job(struct session *session, struct submit_request *request,
                                       struct job_submit message, struct error *error);

/* Does the work of --test-only, and returns the exit status. */
int submit_test(struct session *session, struct submit_request *request, struct job_submit message);

struct allocation {
    struct session *session;
    uint32_t id;
    struct job *job; /* as it started */
    const char *cluster;
    const struct grant *grant; /* of the step, if that was made at once */
    struct watch *holder;
    bool revoked;
    void (*on_revoked)(void *context, const struct job_outcome *outcome); /* may be NULL */
    void *context;
};

#define SCOPED_ALLOCATION(name) OWNED(allocation_forget) struct allocation name = { 0 }

/* Returns once the job has started. A signal, or the end of --immediate's time, withdraws it. */
int allocation_obtain(struct allocation *allocation, struct session *session,
                      struct submit_request *request, struct step_request *step,
                      struct error *error);
/* After --uid or --gid, makes this process the job's user. */
int allocation_become_owner(const struct allocation *allocation,
                            const struct submit_request *request, struct error *error);
void allocation_release(struct allocation *allocation, uint32_t wait_status, bool cancelled);
void allocation_forget(struct allocation *allocation);
