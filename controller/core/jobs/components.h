/* Heterogeneous jobs. Each component is a job of its own. Their ids are consecutive, so nothing but
 * their records ties them together. The first leads: it has the script, or the srun or salloc. */
#pragma once

#include "controller/core/jobs/lifecycle.h"

/* Of the job that the run is in; NULL if there is none such, or no longer. */
struct run *component_of(struct core *core, const struct run *run, uint32_t offset);

/* The first of so many consecutive ids that are not in use; zero if there are none. */
uint32_t take_job_ids(struct core *core, uint32_t count);

/* Adds the serials of the components that a reference to this run means. */
void components_named(struct core *core, const struct run *run, const struct job_ref *ref,
                      uint64_t **serials, size_t *count);

/* Why another component keeps this pending one from starting; none if none does. */
enum job_reason components_obstacle(struct core *core, const struct run *run);

/* A component that has started may be cancelled or time out alone, unless it leads. Any other end
 * is the end of all. */
bool component_ends_all(const struct run *run, const struct ending *ending);
void components_end(struct core *core, const struct job *ended, struct ending ending);

/* For variables: those that have nodes, in order. In the scratch arena. */
struct job *components_describe(struct core *core, const struct job *job, size_t *count);
