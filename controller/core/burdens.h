/* What each user has the core hold, so that nobody uses up what is there for all. */
#pragma once

#include "controller/core/state.h"

void burden_change(struct core *core, uint32_t uid, enum burden burden, int64_t amount);
/* Whether the user may have so many more bytes of it. */
int burden_check(struct core *core, uint32_t uid, enum burden burden, size_t bytes,
                 struct error *error);
bool burden_is_borne(const struct core *core, uint32_t uid, enum burden burden);
void burdens_release(struct core *core);

/* What a held request counts as. */
size_t burden_of_request(const struct request *request);
/* Keeps BURDEN_LARGE_JOBS in step with the run's record_size. */
void burden_resize_run(struct core *core, struct run *run, uint32_t record_size);

/* For a job that is new, or whose options have grown. */
int check_job_size(struct core *core, const struct job *job, struct error *error);
/* By MaxJobCount, which a user with few jobs may pass a little. */
bool queue_has_room_for(struct core *core, uint32_t uid, uint32_t jobs);
