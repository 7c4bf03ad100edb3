/* For singleton: the unfinished runs that share an owner and a name. First come those that run or
 * have been let go, and then the rest by their first submission. Only the very first may go. */
#pragma once

#include "controller/core/state.h"

/* These wake the run that has become the first. */
void namesakes_update(struct core *core, struct run *run, const struct job *job);
void namesakes_leave(struct core *core, struct run *run);

bool namesakes_exist(struct core *core, const struct job *job); /* counting itself */
const struct run *namesakes_first(struct core *core, uint32_t uid, const char *name); /* or NULL */
bool namesakes_let_go(const struct run *run);
/* Whether the run shares the job's owner and name, and was submitted later. */
bool namesake_follows(const struct run *run, const struct job *job);
