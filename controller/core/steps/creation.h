/* Makes steps, and keeps those that must wait for room. */
#pragma once

#include "controller/core/state.h"

struct step_grant {
    const struct grant *grant; /* in the scratch arena */
    uint64_t serial;
};

/* `host` is the one whose door asked. */
int step_try_create(struct core *core, struct run *run, const struct step_request *request,
                    const char *host, struct step_grant *out, struct error *error);

/* Answers a step_create, now or when there is room or its patience has run out. */
int step_create_or_wait(struct core *core, struct run *run, const struct request *request,
                        struct error *error);
/* Tries those that wait, oldest first. */
void steps_serve_waiting(struct core *core, struct allocation *allocation);

/* The script of a job that has just started. It takes nothing from the other steps. */
void step_create_batch(struct core *core, struct run *run, const struct job *job);
void step_send_batch(struct core *core, const struct live_step *step, const struct job *job);
