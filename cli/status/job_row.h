/* A line of squeue or sacct, and the values that both work out from it. */
#pragma once

#include "cli/columns/column.h"

/* What is the same for all rows. */
struct job_view {
    const char *cluster;
    int64_t now;
    struct units units;
    uint32_t index_limit; /* bytes for the indices of an array; 0 is no limit */
    bool expand_patterns;
    bool is_live; /* for sstat */
};

/* SLURM_BITSTR_LEN, or else the default. */
uint32_t index_limit_from_environment(uint32_t otherwise);
enum { DEFAULT_INDEX_LIMIT = 64 };

struct job_row {
    const struct job_view *view;
    const struct job *job;
    const struct job_spec *spec;
    const struct step *step;           /* in a step's row */
    const struct job *allocation;      /* in a job's own row: the job again */
    const struct placement *placement; /* of the step or job; may be NULL */
    const struct usage *usage;         /* for sacct; may be NULL */
    /* One record can make several rows, so these stand in for the job's own. */
    const char *partition, *pending_tasks;
    uint32_t task_id, priority_tier;
    const struct line *line; /* once it has been set as one; the rest is then blank */
};

struct job_row job_row_of(const struct job_view *view, const struct job *job);
struct job_row step_row_of(const struct job_view *view, const struct job *job,
                           const struct step *step);

#define JOB(member) FIELD_OF(job_row, job, job, member)
#define SPEC(member) FIELD_OF(job_row, spec, job_spec, member)
#define STEP(member) FIELD_OF(job_row, step, step, member)

/* Of the step in a step's row, and otherwise of the job. */
enum job_state row_state(const struct job_row *row);
int64_t row_time_suspended(const struct job_row *row);
int64_t row_time_used(const struct job_row *row);

extern const struct formula row_id; /* 17_[2-5%2], 17_1.batch */
extern const struct formula row_cluster, row_partition, row_nodes, row_elapsed, row_reason;
extern const struct formula row_task_id, row_pending_tasks; /* one of them is set in an array */
extern const struct formula row_array_tasks;                /* whichever that is */
extern const struct formula row_het_offset;
extern const struct formula row_input, row_output, row_error; /* the files of a batch script */

/* The table of squeue, and that of squeue --steps. */
extern const struct column_table queue_columns, step_columns;

/* For a struct job_row that has all its fields. */
json_t *queue_row_json(const void *row);
json_t *step_row_json(const void *row);
