/* The programs of triggers. One starts when its firing is durable, and leaves its outcome in a file
 * until its end is, so a controller that restarts does not run it again. */
#pragma once

#include "controller/server/parts.h"

void trigger_programs_ask(void *server, const struct trigger *firing);
void trigger_programs_advance(struct server *server); /* in each round */
void trigger_programs_release(struct server *server);
