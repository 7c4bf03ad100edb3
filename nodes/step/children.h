/* The processes below a supervisor. It is a subreaper, so none can get out from under it. */
#pragma once

#include "broker/runtime/process_table.h"
#include "nodes/step/supervisor.h"

void children_add_helper(struct supervisor *supervisor, pid_t pid, bool is_epilog);
/* Does nothing if it has been reaped. */
void children_kill_helper(const struct supervisor *supervisor, pid_t pid);
bool children_have_epilog(const struct supervisor *supervisor);

/* Collects those that have ended. False if no child is left. */
bool children_reap(struct supervisor *supervisor);

/* Parents come before their children. */
void children_find(const struct supervisor *supervisor, bool helpers_too,
                   struct process_table *out);

/* To the tasks and all that they have started, each signal in turn. */
void children_signal(struct supervisor *supervisor, const int *signals, size_t count);
void children_signal_tasks_only(struct supervisor *supervisor, int signal);
void children_kill(struct supervisor *supervisor, bool helpers_too);
