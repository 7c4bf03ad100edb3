/* What a running step uses, asked of all its nodes for sstat. Those who ask meanwhile share the
 * answer, so a step has at most one round under way. */
#pragma once

#include "controller/core/state.h"

/* A node has answered, or its part has ended. Call it while the part still has its share. */
void census_count(struct core *core, const struct part *part, const struct usage *usage,
                  const uint32_t *pids, size_t pid_count);
/* Answers nobody. */
void census_drop(struct core *core, struct live_step *step);
