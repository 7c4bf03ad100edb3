/* All that surrounds the core in a simulation: a virtual clock, nodes that obey at once and never
 * fail, and scripts that do nothing but take their time. */
#pragma once

#include "schemas/settings/settings.h"

typedef void outcome_sink(void *context, const struct replay_outcome *outcome);

struct world;

/* Borrows the settings, and takes the site's programs out of them. The clock begins at `time`. */
struct world *world_new(struct settings *settings, const struct replay_plan *plan, int64_t time,
                        outcome_sink *sink, void *context);
void world_destroy(struct world **world);

/* Lets time pass until the job arrives, and submits it. */
void world_submit(struct world *world, const struct replay_job *job);

/* Lets time pass until no job is left that can start. */
void world_finish(struct world *world);
