/* srun's step, from the request for it to its end. */
#pragma once

#include "cli/launch/streams.h"

struct launch {
    struct submit_request request;
    struct word_list words; /* the command as typed */
    struct buffer command;  /* encoded */
    struct streams streams;
    const char *program_to_copy; /* for --bcast */
};

/* Waits until the job has room, for as long as --immediate allows. */
const struct grant *step_obtain(struct session *session, const struct submit_request *request,
                                uint32_t job_id, struct step_request *step, struct error *error);

/* Reports its own errors. */
struct follow_result step_run(struct session *session, struct launch *launch,
                              const struct grant *grant, const char *cluster);
