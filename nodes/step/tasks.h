/* Starting a step's tasks, and what follows the exit of each. */
#pragma once

#include "nodes/step/supervisor.h"
#include "nodes/step/user_process.h"

/* Comes before anything else here. */
void tasks_prepare(struct supervisor *supervisor);
void tasks_release(struct supervisor *supervisor);

/* After a failure some may be running. */
int tasks_start(struct supervisor *supervisor, struct error *error);
void tasks_fail_unstarted(struct supervisor *supervisor);

void tasks_take_exit(struct task *task, uint32_t wait_status);
/* Takes their last output and removes the script, once no process is left. */
void tasks_finish(struct supervisor *supervisor);

/* Adds a line to the first task's standard error, wherever that leads. */
void tasks_tell_user(struct supervisor *supervisor, const char *text);
