/* The process that puts a task's rank before each line of its output files, for srun -l. */
#pragma once

#include "nodes/step/plan.h"

/* Reads the task's output from descriptor 1 and its errors from 2, and exits when both have ended.
 */
_Noreturn void labels_write(const struct plan *plan, uint32_t task);
