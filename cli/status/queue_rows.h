/* Turns the controller's jobs and steps into the rows that squeue shows. */
#pragma once

#include "cli/columns/typesetter.h"
#include "cli/status/job_row.h"
#include "schemas/base/arena.h"
#include "schemas/values/job_filter.h"

struct queue_rules {
    const struct job_filter *filter;
    bool each_task;                       /* a row for each waiting task of an array */
    bool each_partition;                  /* a row for each partition of a waiting job */
    bool revoked;                         /* copies of federated jobs that run elsewhere */
    const struct node_page *partitions;   /* for their tiers, with each_partition */
    uint32_t over_seconds, under_seconds; /* bounds on the time used, or 0 */
};

/* A zeroed one is empty. Its rows point into the arena, and into the pages that were added; but
 * with a typesetter, a page of jobs is not needed afterwards. */
struct queue_rows {
    struct job_row *rows;
    size_t count;
    struct typesetter *typesetter;
};

void queue_rows_release(struct queue_rows *rows);

/* What a query must ask for, besides the fields of the columns. */
void queue_rules_want(const struct queue_rules *rules, struct wanted_fields *wanted);

int queue_rows_add_jobs(struct queue_rows *rows, const struct job_page *page,
                        const struct queue_rules *rules, const struct job_view *view,
                        struct arena *arena, struct error *error);
void queue_rows_add_steps(struct queue_rows *rows, const struct job_page *page,
                          const struct job_view *view);

/* Once all pages are in: folds waiting tasks back into their array's row, where they look alike. */
void queue_rows_fold(struct queue_rows *rows, struct arena *arena);
