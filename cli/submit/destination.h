/* Which cluster a new job goes to, and telling the commands inside it. */
#pragma once

#include "cli/submit/request.h"
#include "cli/submit/session.h"
#include "schemas/values/environment.h"

/* Points the session at the cluster of -M that expects the earliest start, and suits the message to
 * it. Of equals this cluster comes first, and then the others by name. Without -M, a test chooses
 * so among the members of a federation. */
int destination_choose(struct session *session, struct submit_request *request,
                       struct job_submit *message, struct error *error);

/* Sets SLURM_WORKING_CLUSTER if the job's cluster is another than this one. */
int destination_describe(struct session *session, const char *cluster,
                         struct environment *environment, struct error *error);
