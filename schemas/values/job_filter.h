/* Decides whether a job_filter chooses a job, for the live queue and for the history alike. */
#pragma once

#include "schemas/base/error.h"
#include "schemas/values/ranges.h"

struct job_matcher;

/* Borrows the filter, which may be NULL for all jobs. Fails on a bad list of nodes or indices. */
struct job_matcher *job_matcher_new(const struct job_filter *filter, struct error *error);
void job_matcher_destroy(struct job_matcher **matcher);

/* All of the filter. The waiting tasks of an array match if any of them does. */
bool job_matcher_accepts(const struct job_matcher *matcher, const struct job *job);
/* For a job that it accepts: false if the filter names only other steps of it. */
bool job_matcher_accepts_step(const struct job_matcher *matcher, const struct job *job,
                              uint32_t step_id);
/* For an accepted job with array_pending: the indices among those that the filter chooses. */
void job_matcher_pending_tasks(const struct job_matcher *matcher, const struct job *job,
                               struct ranges *out);
