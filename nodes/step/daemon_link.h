/* A supervisor's connection to whichever node daemon is running. */
#pragma once

#include "nodes/step/supervisor.h"

void daemon_link_start(struct supervisor *supervisor);
void daemon_link_release(struct supervisor *supervisor);

/* It is sent again to each new daemon. */
void daemon_link_send_usage(struct supervisor *supervisor);
void daemon_link_send_end(struct supervisor *supervisor);
/* Leaves the step's end in the spool for the next daemon. False if it cannot. */
bool daemon_link_leave_end(const struct supervisor *supervisor);
