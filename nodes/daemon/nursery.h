/* The daemon's side of the nursery: a process that forks supervisors, at a third of the cost of
 * executing each. It is started when one is needed, and holds nothing, so it may die at any time.
 */
#pragma once

#include "nodes/processes/spool_files.h"

#include <ev.h>
#include <stdbool.h>
#include <sys/types.h>

/* A supervisor exists within this long of the time in its ledger entry. */
enum { MAX_SPAWN_SECONDS = 10 };

/* The texts are borrowed. */
struct nursery *nursery_new(struct ev_loop *loop, const char *program, const char *node_name);
void nursery_destroy(struct nursery **nursery);

/* Gives a step to a spare supervisor of that user, or else to a new one. Returns the supervisor's
 * id, or -1 with errno set if there is none. Zero means that the nursery died at it, so that only
 * the supervisor's link can tell whether there is one. */
pid_t nursery_assign(struct nursery *nursery, uint32_t uid, const char *title,
                     const int fds[STEP_FD_COUNT]);

/* Ends the process and the spares. Supervisors with a step run on, and the next gets a new one. */
void nursery_retire(struct nursery *nursery);

bool nursery_has_process(const struct nursery *nursery, pid_t pid);
