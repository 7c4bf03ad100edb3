/* What a job, or the step of a step's row, asked for of generic resources. */
#pragma once

#include "cli/status/job_row.h"

extern const struct formula row_gres_per_job, row_gres_per_node, row_gres_per_socket,
    row_gres_per_task, row_cpus_per_gres, row_memory_per_gres, row_gres_bind;
