/* The files that a task's standard streams lead to. */
#pragma once

#include "nodes/step/plan.h"

/* Whether tasks must wait until the first has emptied the files, which they may share. They wait on
 * a pipe in USER_EXTRA_FD, whose writing end the first task has. */
bool files_need_barrier(const struct plan *plan);

/* Opens them as 0, 1 and 2, except where a labeller's pipe is there already. */
int files_open(const struct plan *plan, uint32_t task, struct error *error);

/* Returns a descriptor that writes at the end. */
int files_open_to_append(const char *path, int more_flags);

/* Gives up rather than wait for a file that is a pipe. */
void files_add_error_line(const struct plan *plan, uint32_t task, const char *line);
