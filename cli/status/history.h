/* The columns of sacct, for a struct job_row. */
#pragma once

#include "cli/status/job_row.h"

extern const struct column_table history_columns;

/* Its Reason: the hold or the begin time that keeps it waiting, or None. */
const char *history_obstacle(const struct job *job);

/* What started it: SchedSubmit, SchedMain or SchedBackfill. NULL if nothing here did. */
const char *history_starter(const struct job *job);

/* Adds an empty list, "steps", for the caller to fill. */
json_t *history_job_json(const struct job_row *row);
json_t *history_step_json(const struct job_row *row);
