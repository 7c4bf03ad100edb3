/* Changes to jobs, some of which may be at other clusters of a federation. */
#pragma once

#include "broker/local/client.h"

/* For a request whose first field is a filter, and whose reply is job_results. It is sent on to
 * wherever jobs are referred, and the results are added up. A cluster that does not answer makes a
 * failure of each job that was for it. */
const struct job_results *change_jobs_anywhere(struct client *client, const struct wire_type *type,
                                               const void *request, struct arena *arena,
                                               struct error *error);
