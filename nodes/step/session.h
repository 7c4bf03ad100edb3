/* A login session that pam_sluice has made part of a job. Its processes are not the supervisor's
 * descendants, but those of its keeper, which reaps them and ends after the last. */
#pragma once

#include "broker/runtime/process_table.h"
#include "schemas/base/error.h"

#include <ev.h>

struct supervisor;

struct login_session {
    bool is_open;
    struct process keeper;
    ev_io keepers_end;
    ev_timer sweep;
};

/* Moves it into the job's cgroup, if there is one. */
int session_adopt(struct supervisor *supervisor, struct error *error);
/* Lets the login go on, or fail. */
void session_tell_keeper(const struct supervisor *supervisor, bool is_adopted);
/* Goes on killing until the session is gone, since no death in it is heard of here. */
void session_sweep(struct supervisor *supervisor);
