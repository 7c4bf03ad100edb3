/* File names with %j, %A, %a, %x, %N, %t and the like in them. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/messages.h"

struct pattern_values {
    const struct job *job;
    uint32_t step_id; /* or STEP_BATCH */
    const char *node; /* NULL leaves %N as it is */
    uint32_t node_index, task;
};

void file_pattern_expand(const char *pattern, const struct pattern_values *values,
                         struct buffer *out);

/* Whether it holds %t, %n or %N, and so names a file on each node and not one for srun to write. */
bool file_pattern_is_per_node(const char *pattern);

/* The pattern of a batch job's standard input (0), output (1) or error (2), defaults applied.
 * It may be relative to the job's work_dir. */
const char *job_file_pattern(const struct job *job, int fd);
