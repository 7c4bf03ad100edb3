/* Running PrologSlurmctld and EpilogSlurmctld for the core. */
#pragma once

#include "controller/server/parts.h"

/* Does nothing if that program of that run is under way. The core is told when it has ended. */
void programs_ask(void *server, uint64_t job_serial, enum site_stage stage,
                  const struct site_run *run);
/* In each round: starts those whose jobs are durable, and forgets those whose ends are. */
void programs_advance(struct server *server);
/* They run on, and the next controller learns their outcomes. */
void programs_release(struct server *server);
