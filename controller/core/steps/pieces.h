/* Heterogeneous steps. Each piece is a step of its own: in one component of a heterogeneous job, or
 * on some of the nodes of a plain one. They are made all at once, and ranked one after another. */
#pragma once

#include "controller/core/steps/creation.h"

/* Fills in a grant for each piece. After a failure, *run is the one that had no room. */
int pieces_try_create(struct core *core, struct run **run, const struct step_create *create,
                      const char *host, struct step_grant *out, struct error *error);

/* Ends all the pieces of a step whose client is gone. */
void pieces_abandon(struct core *core, struct run *run, uint64_t whole_serial, uint32_t uid);
