/* The folder where a node keeps what must outlive its daemon. It is the daemon's working folder. */
#pragma once

#include "schemas/base/error.h"

/* Makes it if need be, refuses one that another user could change, and goes there. Returns a
 * descriptor that keeps other daemons out for as long as it is open. */
int spool_enter(const char *path, struct error *error);

/* Why it can take no more work, or NULL. For free(). */
char *spool_trouble(void);

/* What a step's socket tells of its way to a supervisor. In doubt, it was taken. */
enum handover { HANDOVER_UNRECORDED, HANDOVER_OFFERED, HANDOVER_TAKEN };
enum handover spool_handover(uint64_t serial);

/* Visits each file that is named SERIAL.SUFFIX. */
typedef void spool_visitor(void *context, uint64_t serial, const char *suffix);
void spool_walk(spool_visitor *visit, void *context);

void spool_remove_step(uint64_t serial);
void spool_remove_run(uint64_t serial);
/* For a new incarnation. A supervisor that loses its socket ends its step. */
void spool_remove_all_steps(void);
