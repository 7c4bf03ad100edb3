/* PriorityUsageResetPeriod, by the local calendar. */
#pragma once

#include "controller/core/state.h"

/* Resets usage if a period ended while the controller was away, and then at the end of each. */
void usage_periods_start(struct core *core);
int64_t usage_period_start(const struct core *core); /* zero if there are no periods */
