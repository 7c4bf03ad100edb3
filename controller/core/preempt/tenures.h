/* Keeps the jobs that hold nodes in the order in which they would make way. */
#pragma once

#include "controller/core/preempt/parts.h"

void tenure_update(struct core *core, struct run *run, const struct job *job);
void tenure_forget(struct core *core, struct run *run);

/* Among jobs of one level. */
bool tenure_goes_first(const struct tenure *a, const struct tenure *b, bool youngest_first);
bool tenure_may_preempt(const struct core *core, const struct tenure *a, const struct tenure *b);

/* It and the other components of its job that are not leaving. Returns their count. */
size_t tenure_party(struct core *core, struct tenure *tenure, struct tenure **out);
