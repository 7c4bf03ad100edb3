/* Makes steps, and keeps those that must wait for room. */
#pragma once

#include "controller/core/steps/layout.h"

struct step_grant {
    const struct grant *grant; /* in the scratch arena */
    uint64_t serial;
    uint32_t job_id;
};

/* `host` is the one whose door asked. */
int step_try_create(struct core *core, struct run *run, const struct step_request *request,
                    const char *host, struct step_grant *out, struct error *error);

/* Its three stages, of which the first changes nothing and the others cannot fail. `record` has the
 * host, and the step's place in a whole; `of_whole` has what all its pieces are told. */
int step_plan(struct core *core, struct run *run, const struct job *job,
              const struct step_request *request, struct layout *out, struct error *error);
const struct step *step_make(struct core *core, struct run *run, struct job *job,
                             const struct step_request *request, const struct layout *layout,
                             struct step record);
struct step_grant step_sign(struct core *core, const struct job *job, const struct step *step,
                            const struct step_request *request, struct credential of_whole);

/* Answers a step_create, now or when there is room or its patience has run out. */
int step_create_or_wait(struct core *core, struct run *run, const struct request *request,
                        struct error *error);
/* Tries those that wait, oldest first. */
void steps_serve_waiting(struct core *core, struct allocation *allocation);

/* The script of a job that has just started. It takes nothing from the other steps. */
void step_create_batch(struct core *core, struct run *run, const struct job *job);
void step_send_batch(struct core *core, struct live_step *step, const struct job *job);
