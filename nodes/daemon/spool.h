/* The folder where a node keeps what must outlive its daemon. It is the daemon's working folder. */
#pragma once

#include "schemas/base/error.h"

/* Makes it if need be, refuses one that another user could change, and goes there. Returns a
 * descriptor that keeps other daemons out for as long as it is open. */
int spool_enter(const char *path, struct error *error);

/* Why it can take no more work, or NULL. For free(). */
char *spool_trouble(void);

bool spool_step_was_taken(uint64_t serial); /* by a supervisor */
void spool_remove_step(uint64_t serial);
void spool_remove_run(uint64_t serial);
/* For a new incarnation. A supervisor that loses its socket ends its step. */
void spool_remove_all_steps(void);
