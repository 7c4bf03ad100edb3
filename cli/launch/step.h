/* srun's step, from the request for it to its end. */
#pragma once

#include "cli/launch/streams.h"

struct launch {
    struct submit_request request;
    struct buffer command; /* encoded */
    struct streams streams;
    const char *program_to_copy; /* for --bcast */
    struct step_request step;

    /* Its place in a heterogeneous step. The launches of one srun are an array. */
    const struct launch *first;
    size_t part; /* of the command line */
    bool has_group;
    uint32_t group;
};

/* Waits until the job has room, for as long as --immediate allows. */
const struct step_granted *step_obtain(struct session *session, struct launch *launches,
                                       size_t count, uint32_t job_id, struct error *error);

/* Reports its own errors. */
struct follow_result step_run(struct session *session, struct launch *launches,
                              const struct step_granted *granted, const char *cluster);
