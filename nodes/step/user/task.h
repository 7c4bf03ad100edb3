/* A task's process, from the moment it is the user's until it executes the program. */
#pragma once

#include "nodes/step/plan.h"
#include "schemas/values/environment.h"

#include <sys/types.h>

/* If its files cannot be opened it says why in `failure`, and else on its standard error. */
_Noreturn void task_execute(const struct plan *plan, uint32_t task, struct environment *environment,
                            struct error *failure);

/* Runs the user's epilog and then the site's, for the task that had this process id, and exits. */
_Noreturn void task_run_epilogs(const struct plan *plan, uint32_t task, pid_t pid,
                                struct environment *environment);
