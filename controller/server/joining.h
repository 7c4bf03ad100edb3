/* Nodes, login hosts and standbys that join by a token. */
#pragma once

#include "controller/server/guests.h"

guest_handler joining_admit;
/* Adds the nodes that slurm.conf does not name to the settings: all that have come meanwhile at
 * once, since each change of the settings makes every node register again. */
void joining_advance(struct server *server);
