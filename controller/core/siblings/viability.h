/* Which members of the federation may run a job. A set of them has bit N-1 for the id N. */
#pragma once

#include "controller/core/state.h"

enum { LOCAL_ID_BITS = 26 };

uint32_t job_id_prefix(const struct core *core); /* zero outside a federation */
/* The other member at which the job with this id was submitted, or NULL. */
const char *foreign_origin_of(const struct core *core, uint32_t job_id);
bool is_origin_of(const struct core *core, const char *cluster, uint32_t job_id); /* and not this */
bool is_fellow(const struct core *core, const char *cluster);
uint64_t member_bit(const struct core *core, const char *cluster); /* zero if it is no member */
uint64_t own_bit(const struct core *core);

/* Before a new job is admitted. `stays` is for one that is never offered to other clusters. */
int viability_admit(struct core *core, struct job *job, bool stays, struct error *error);
/* After an update has set these fields of the spec. */
int viability_readmit(struct core *core, struct job *job, const uint32_t *tags, size_t count,
                      struct error *error);
/* For a pending job at its origin, by the members as they are now. It may become a plain job. */
void viability_review(struct core *core, struct job *job);
void viability_renew(struct core *core, struct job *next_run);
int viability_drop(struct core *core, struct job *job, const char *cluster, struct error *error);
/* After its admission here has failed so: whether the job may be left to the other members. If so,
 * its record is completed for that. */
bool job_leave_to_others(struct core *core, struct job *job, const struct error *refusal);
void job_make_plain(struct job *job);

uint64_t job_places(const struct job *job); /* where a job of this origin is to wait */
bool job_is_placed_at_home(const struct job *job);
