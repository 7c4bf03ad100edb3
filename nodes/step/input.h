/* The tasks' standard input. Each piece is kept until every task that reads has been given it, and
 * only then does its client hear that it is done: so the slowest task sets the pace. */
#pragma once

#include "nodes/step/supervisor.h"

/* Takes the descriptor, which must not block; -1 if the task reads nothing from clients. */
void input_connect(struct task *task, int fd);
void input_close(struct task *task);

/* False only if clients send more than they may. */
bool input_has_room(const struct supervisor *supervisor);
void input_add(struct supervisor *supervisor, uint64_t channel, const struct step_control *control);
void input_end(struct supervisor *supervisor);

/* The sequence number of the oldest piece from this client that is kept, or zero. */
uint64_t input_first_waiting(const struct supervisor *supervisor, uint64_t channel);
