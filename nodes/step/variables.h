/* The environment of batch scripts and tasks. */
#pragma once

#include "nodes/step/plan.h"
#include "schemas/values/environment.h"

#include <sys/types.h>

/* Adds what the submitter exported, and what describes the job, the step and the node. */
void variables_add_step(struct environment *environment, const struct plan *plan);
void variables_add_task(struct environment *environment, const struct plan *plan, uint32_t task,
                        pid_t pid);
