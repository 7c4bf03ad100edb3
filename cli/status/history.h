/* The columns of sacct, for a struct job_row. */
#pragma once

#include "cli/status/job_row.h"

extern const struct column_table history_columns;

/* Its Reason: the hold or the begin time that keeps it waiting, or None. */
const char *history_obstacle(const struct job *job);

/* Adds an empty list, "steps", for the caller to fill. */
json_t *history_job_json(const struct job_row *row);
json_t *history_step_json(const struct job_row *row);

/* What processes used. A step's record has sums and one peak, so what would take figures for each
 * task is known only for a step with one task, and where it happened only for one on one node. */
extern const struct formula used_total_cpu, used_user_cpu, used_system_cpu;
extern const struct formula used_mean_cpu, used_mean_read, used_mean_write, used_peak_memory;
extern const struct formula used_mean_tres_in, used_mean_tres_out;
extern const struct formula used_total_tres_in, used_total_tres_out, used_peak_tres_in;
extern const struct formula only_task, only_node, only_task_cpu, only_task_memory;
extern const struct formula only_task_read, only_task_write, only_task_tres_in, only_task_tres_out;
