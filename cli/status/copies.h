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

bool job_id_is_federated(uint32_t id);
bool names_federated_job(const struct job_filter *filter);

/* Whether this page leaves open where the federated jobs that the filter names are: it has no copy
 * of one, or a revoked one, or one of several runs or tasks, of which others may be elsewhere. */
bool page_leaves_jobs_open(const struct job_page *page, const struct job_filter *filter);
