/* What time does to a run: its begin time, its warning, its limit, the loss of its holder, and
 * being forgotten after MinJobAge. */
#pragma once

#include "controller/core/state.h"

/* In minutes: --time-min, or else --time. Zero if it asks for neither. */
uint32_t job_least_time(const struct job *job);
/* That, or else the limit that the partition gives it. */
uint32_t job_shortest_limit(const struct partition *partition, const struct job *job);
/* For a job with a deadline. */
int64_t job_latest_start(const struct job *job);
/* At its start: lowers its limit to what its deadline and, with --time-min, its partition allow. */
void job_fit_time_limit(const struct partition *partition, struct job *job);

void deadlines_set(struct core *core, struct run *run, const struct job *job);
void deadlines_clear(struct core *core, struct run *run);

/* The srun or salloc of an interactive job has shown that it is there. */
void deadlines_holder_seen(struct core *core, struct run *run);

/* When the signal of --signal is due; zero if there is none. */
int64_t job_warning_time(const struct job *job);

/* The OverTimeLimit that holds for a job that has started. */
uint32_t job_over_time(struct core *core, const struct job *job);
