/* Books one waiting job: keeps the plan that it has if that still holds, and else makes another. */
#pragma once

#include "controller/core/timeline/plans.h"

/* A job, or one component of a heterogeneous job. */
struct booker {
    uint64_t serial;
    struct wish wish;
    struct plan *old, *found;
};

struct planning {
    uint64_t pass, premises;
    int64_t from;         /* no start is sooner */
    bool may_seek;        /* for a job that has no plan that holds */
    int64_t renews_us;    /* a plan that holds and was sought by then is looked at for a better */
    bool was_cut_short;   /* set if it would have sought, had it been allowed */
    int64_t sought_start; /* set to the start of a search that was made */
};

/* Places plans that all start at once, and returns the first's. NULL if it could make none. */
struct plan *planner_book(struct core *core, struct planning *planning, struct booker *bookers,
                          size_t count);
