/* aftercorr between two arrays. When a task ends, its counterpart is split off and has that one
 * condition decided in its record. A task without a counterpart waits for the whole array. */
#pragma once

#include "controller/core/workflow/fates.h"

bool dependency_is_paired(const struct dependency *dependency, const struct job *job);
void pairs_enrol(struct live_fate *fate, uint32_t array_id);

/* After tasks of an array have ended for good. */
void pairs_notice(struct core *core, const struct job *job);
/* After a run has been stored with new dependencies: for the counterparts that ended earlier. */
void pairs_catch_up(struct core *core, const struct run *run);
