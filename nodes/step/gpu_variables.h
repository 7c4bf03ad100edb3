/* Tells a task which GPUs, and which other devices, are its own. */
#pragma once

#include "nodes/step/plan.h"
#include "schemas/values/environment.h"

/* In a process of the task's: it may write to standard error. */
void gpu_variables_add(struct environment *environment, const struct plan *plan, uint32_t task);
