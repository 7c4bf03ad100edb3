/* Which nodes a running job keeps when an update makes it smaller. */
#pragma once

#include "controller/core/state.h"

/* Sets the ranks of those in `named` or, if that is NULL, of its first `count`. */
int shrinking_choose(struct core *core, const struct run *run, const char *named, uint32_t count,
                     hwloc_bitmap_t kept, struct error *error);

/* Keeps what the job has held so far, before its placement is changed. */
void shrinking_note_size(struct core *core, struct job *job);
