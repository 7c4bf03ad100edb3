/* Licenses. A job that waits for some leaves the nodes to others, and no job behind it in the queue
 * may take those that it will need. */
#pragma once

#include "controller/core/schedule/shapes.h"

/* Gives a new shape what the text asks for. Fails if the cluster does not have that. */
int licenses_demand(struct core *core, struct shape *shape, const char *text, struct error *error);
void licenses_destroy(struct licenses **licenses);

/* For a shape with tickets: whether there are enough for its first job. */
bool licenses_suffice(struct core *core, const struct shape *shape);

/* A run holds them for as long as it has an allocation. */
void licenses_update(struct core *core, struct run *run, const struct job *job);
void licenses_give_back(struct core *core, struct run *run);
