/* Of the clusters that list a federated job, the one whose rows stand for it in a merged view. */
#pragma once

#include "cli/status/canvass.h"

/* A zeroed one is empty. */
struct copies {
    struct best_copy *by_id;
    struct arena arena;
};

#define SCOPED_COPIES(name) OWNED(copies_release) struct copies name = { 0 }
void copies_release(struct copies *copies);

/* Reads the job's id, state, restarts and is_copy. */
void copies_consider(struct copies *copies, const struct job *job, const struct source *source);
bool copies_choose(const struct copies *copies, uint32_t job_id, const struct source *source);

/* Whether this page leaves open where the jobs that the filter names are: it lacks one, or has one
 * that is revoked or that waits as a copy, or one of several runs or tasks. */
bool page_leaves_jobs_open(const struct job_page *page, const struct job_filter *filter);
