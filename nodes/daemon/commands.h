/* The controller's commands to a node. Each is safe to repeat. */
#pragma once

#include "nodes/daemon/state.h"

/* A handler for the broker. Its context is the node. */
void commands_obey(void *context, const struct wire_type *type, const void *body);
