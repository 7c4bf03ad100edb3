/* How each array has fared so far. A tally is stored for as long as its array is in memory. */
#pragma once

#include "controller/core/state.h"

const struct array_tally *tally_of(struct core *core,
                                   uint32_t array_id); /* zeroes if it has none */

bool tally_start(struct core *core, const struct job *job); /* whether it is the array's first */
void tally_end(struct core *core, const struct job *job);
void tally_retract(struct core *core, const struct job *job); /* an end, since it is to run again */
void tally_drop(struct core *core, uint32_t array_id);

void tally_restore(struct core *core, const struct array_tally *record);
void tallies_start(struct core *core); /* drops those whose arrays were not restored */
void tallies_release(struct core *core);
