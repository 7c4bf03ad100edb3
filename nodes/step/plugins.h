/* The step's task and switch plugins. Without any, none of this does anything. */
#pragma once

#include "nodes/step/plan.h"
#include "schemas/values/environment.h"

#include <sys/types.h>

/* Loads them, checks the options, and calls step_begin. Both arguments are kept. */
int plugins_begin_step(const struct plan *plan, struct environment *environment,
                       struct error *error);
void plugins_end_task(uint32_t task, pid_t pid, uint32_t wait_status);
void plugins_end_step(void);

/* In a task's own process: before it becomes the user, and before it executes its program. */
int plugins_prepare_task(uint32_t task, struct error *error);
int plugins_begin_task(uint32_t task, struct error *error);
