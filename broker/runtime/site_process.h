/* Running one of the site's programs from a daemon. The work is done by sluice-site, which outlives
 * the daemon and leaves the outcome in a file. So a daemon that is killed and gives the same order
 * again learns how the first one went, and nothing runs twice. */
#pragma once

#include "schemas/values/environment.h"

#include <ev.h>

struct site_process;

/* `failure` is NULL if all went well. The process may be freed or started again in this call. */
typedef void site_done(struct site_process *process, const char *failure);

/* A zeroed one is idle. */
struct site_process {
    ev_child child;
    site_done *done;
    char *outcome; /* the file; NULL while it is idle */
    char *failure; /* what to say if that file does not */
};

/* Needs the default loop, from which `done` is called, also if nothing could be started. The
 * outcome's file is the caller's to remove. */
void site_process_start(struct site_process *process, const struct site_order *order,
                        site_done *done);
/* Stops waiting for it. The programs run on. */
void site_process_abandon(struct site_process *process);

static inline bool site_process_is_busy(const struct site_process *process)
{
    return process->outcome;
}

/* Sets what every such program has: Sluice's commands on PATH, and the way to the cluster. */
void site_environment_begin(struct environment *environment, const char *context, const char *conf,
                            const char *door);
