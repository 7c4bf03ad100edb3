/* Runs that wait for other jobs. They are woken by the fates that they are linked to, and each is
 * then looked at by a timer of its own, so that a crowd is released in slices and a chain without
 * recursion. A record keeps its dependencies until they are met. */
#pragma once

#include "controller/core/workflow/fates.h"

enum verdict { UNDECIDED, MET, NEVER_MET };

struct wait {
    struct run *run;
    struct timer timer; /* on the wall clock */
    uint32_t undecided; /* of its links */
    bool for_any, for_namesakes, is_hopeless;
    uint32_t count;
    struct link links[];
};

/* Leaving aside the minutes of `after`. */
enum verdict fate_verdict(const struct fate *fate, enum dependency_kind kind);
/* Of one condition of a run that waits. `due` is when only time will meet it, or else zero. */
enum verdict dependency_verdict(const struct core *core, const struct run *run,
                                const struct job *job, size_t index, int64_t *due);

void dependencies_update(struct core *core, struct run *run, const struct job *job);
void dependencies_forget(struct core *core, struct run *run);

void link_review(struct core *core, struct link *link);
void wait_wake(struct core *core, struct wait *wait);

/* Edits the record of a job whose dependencies are met. */
void dependencies_clear(struct core *core, struct job *job);
/* Makes the record one for clients: with the text in place of the list. */
void dependencies_show(struct core *core, const struct run *run, struct job *job);
