/* What the files of this folder share. */
#pragma once

#include "controller/core/membership/membership.h"

struct membership {
    struct chart *chart;
    struct hash digest;
    struct federation federation;
    struct arena names; /* what the federation does not borrow from the chart */
    struct timer departure;

    struct partner *partners; /* by name */
    struct timer repeat;
    int64_t patience_us;
};

/* Does to this cluster's own seat what is due, then stores a copy of the draft and spreads it.
 * Returns whether the chart is another now. */
bool membership_adopt(struct core *core, struct chart *draft);
