/* The processes that a dead supervisor has left. They are those in its session and, if this daemon
 * started it, those that have fallen to the daemon as the next subreaper; and their descendants. */
#pragma once

#include "broker/runtime/process_table.h"
#include "nodes/daemon/state.h"

/* Kills them, and says whether any was still alive, and if so which. */
bool orphans_kill(const struct daemon *node, const struct ledger_entry *step,
                  struct process *survivor);
