/* Starting a supervisor process. */
#pragma once

#include "nodes/daemon/state.h"

#include <sys/types.h>

/* Returns a socket that is connected to it. The supervisor's listener is in the spool before the
 * process exists, so a daemon that cannot connect to it knows that the process is gone. */
int spawn_supervisor(const struct daemon *node, const struct credential *credential,
                     const struct supervisor_launch *launch, pid_t *pid, struct error *error);
