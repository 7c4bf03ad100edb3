/* What this host is and how busy it is. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/messages.h"

/* Fills in the boot time and the names. */
void host_describe(struct arena *arena, struct node_register *out);
struct node_heartbeat host_load(void);
