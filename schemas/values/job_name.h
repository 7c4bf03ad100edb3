/* Jobs and steps as users name them, and what follows from a job's record alone. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* 17, 17_3, 17_[1-4,9], 17_*, 17+1, and any of them with .0 or .batch. Fails with
 * ERROR_CODE_JOB_ID. */
int job_ref_parse(const char *text, struct arena *arena, struct job_ref *out, struct error *error);
/* Several, parted by commas outside brackets. */
int job_refs_parse(const char *text, struct arena *arena, struct job_ref **out, size_t *count,
                   struct error *error);
void job_ref_format(const struct job_ref *ref, struct buffer *out);

/* 17, 17_3, 17_[4-9%2] or 17+1. */
void job_id_format(const struct job *job, struct buffer *out);
/* 0 or batch. */
bool step_id_parse(const char *text, uint32_t *out);
void step_id_format(uint32_t step_id, struct buffer *out);

enum { JOB_STATE_COUNT = JOB_STATE_STOPPED + 1 };

bool job_state_has_ended(enum job_state state);
/* Its state, or COMPLETING while nodes have yet to confirm its end. */
enum job_state job_shown_state(const struct job *job);
/* At its origin, a federated job that another cluster has started is REVOKED. It is away until its
 * end is known, and fares as it does there. */
bool job_is_away(const struct job *job);
struct job job_as_it_fares(const struct job *job);
/* Its wait status; but a batch job that was ended from outside never passes for a success. */
uint32_t job_outcome_status(const struct job *job);
