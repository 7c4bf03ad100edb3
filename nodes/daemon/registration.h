/* Keeping the node known to the controller: registering, heartbeats, and the count of commands. */
#pragma once

#include "nodes/daemon/state.h"

struct registration *registration_new(struct daemon *node);
void registration_destroy(struct registration **registration);

/* Says what the node holds. New work waits for the answer. */
void registration_renew(struct registration *registration);
/* Registers again, and says so, if the spool has become full or has room again. */
bool registration_review_spool(struct registration *registration);
void registration_count_command(struct registration *registration);
