/* Reading the tasks' standard output and error, and cutting it into reports at the ends of lines.
 */
#pragma once

#include "nodes/step/supervisor.h"

/* Takes the descriptors, which must not block; -1 for a stream that does not lead to clients. */
void output_connect(struct task *task, int output_fd, int error_fd);

/* While it is paused, the pipes fill and the tasks wait. */
void output_pause(struct supervisor *supervisor, bool paused);

/* These take what is in the task's pipes even so. */
void output_drain(struct task *task);
void output_close(struct task *task);
