/* Copies a file to the nodes of a job or step, for sbcast and srun --bcast. */
#pragma once

#include "cli/submit/session.h"

struct copy_plan {
    struct job_ref job;
    const char *source, *destination; /* the destination is absolute */
    bool force, preserve, compress;
    bool with_libraries;
    const char *excluded_folders; /* of libraries; NULL leaves it to BcastExclude */
    bool make_folder;
    size_t chunk; /* zero for the largest */
};

int copy_to_nodes(struct session *session, const struct copy_plan *plan, struct error *error);
