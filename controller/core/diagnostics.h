/* Counting the core's work, for sdiag. Nothing is decided by these figures. */
#pragma once

#include "controller/core/state.h"

struct pass_report {
    int64_t duration_us;
    uint64_t depth, tried, table_size;
};

int64_t diagnostics_stopwatch(const struct core *core); /* microseconds; zero without a driver's */
void diagnostics_count_pass(struct core *core, struct pass_report report);
void diagnostics_count_backfill(struct core *core, struct pass_report report);
void diagnostics_count_backfilled(struct core *core, uint32_t components); /* zero if it is plain */

/* Before a run takes the job for its record, when it is restored too. */
void diagnostics_follow(struct core *core, const struct run *run, const struct job *job);
