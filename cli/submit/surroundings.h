/* What a job takes along from where it was submitted: variables, limits and the umask. */
#pragma once

#include "cli/submit/request.h"
#include "schemas/base/buffer.h"
#include "schemas/values/environment.h"

/* Fills an empty environment for a new job: what --export selects, without the variables that
 * describe the job that we are in, and with those that hand options on to srun. */
int surroundings_of_job(const struct submit_request *request, struct arena *arena,
                        struct environment *out, struct error *error);
/* Fills an empty environment for a step: what --export selects. */
int surroundings_of_step(const struct submit_request *request, struct arena *arena,
                         struct environment *out, struct error *error);

/* Whether --export leaves the job without the basics, such as PATH, that a login would give it. */
bool surroundings_need_login(const struct submit_request *request, struct arena *arena);

/* Encodes request->command with that environment, and with our own limits and umask. */
int surroundings_encode(const struct submit_request *request, const struct environment *environment,
                        struct buffer *out, struct error *error);
