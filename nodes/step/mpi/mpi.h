/* What a supervisor serves to MPI programs. Until a task speaks, that costs one listening socket
 * and a pair of sockets for each task. Only mpi_start does anything for a step that serves none. */
#pragma once

#include "nodes/step/supervisor.h"

/* Comes before the tasks are started, once supervisor->environment is there. */
int mpi_start(struct supervisor *supervisor, struct error *error);
void mpi_release(struct supervisor *supervisor);

/* Sets *fd, for the caller to close, to what the task is to have as USER_PMI_FD; or to -1. */
int mpi_connect_task(struct task *task, int *fd, struct error *error);
/* In the task's own process. */
void mpi_add_variables(const struct task *task, struct environment *environment);
void mpi_take_exit(const struct task *task);

/* The data of a control from the launcher. */
void mpi_take_control(struct supervisor *supervisor, struct bytes encoded);
