/* Finds the runs that a request names. */
#pragma once

#include "controller/core/state.h"
#include "schemas/values/ranges.h"

/* Adds the serials of the runs that the reference may mean, by lookup. Of a bundle, it may mean
 * only some of the tasks, or none. */
int select_named(struct core *core, const struct job_ref *ref, uint64_t **serials, size_t *count,
                 struct error *error);

/* The one run that it means. */
struct run *select_one(struct core *core, const struct job_ref *ref, struct error *error);

/* A quick test that spares decoding most of a queue, for the common filter by one user. */
bool filter_may_take_uid(const struct job_filter *filter, uint32_t uid);

int ref_parse_tasks(const struct job_ref *ref, struct ranges *tasks, struct error *error);
const char *ref_text(struct core *core, const struct job_ref *ref); /* in the scratch arena */
int no_such_job(struct core *core, const struct job_ref *ref, struct error *error);
