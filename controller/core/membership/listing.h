/* The federations and clusters, as commands are shown them. */
#pragma once

#include "controller/core/core.h"

bool membership_knows(struct core *core, const char *cluster); /* it is this one, or a linked one */

/* It borrows from the core, until that next changes. */
struct federation_list membership_list(struct core *core, struct arena *arena);
