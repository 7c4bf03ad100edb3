/* Taking nodes out of service and back: what admins order, ResumeAfter, and reboots. */
#pragma once

#include "controller/core/state.h"

int service_check(const struct core *core, const struct live_node *node,
                  const struct node_update *update, struct error *error);
void service_apply(struct core *core, struct live_node *node, const struct node_update *update,
                   const char *user);

/* Forgets that an admin lifted a state which the settings no longer declare. */
void service_start(struct core *core, struct live_node *node);
/* For whatever is next due, by the node's memory and its room. */
void service_set_timer(struct core *core, struct live_node *node);
/* The node has a new incarnation. Ends a reboot in `memory`, which the caller stores. */
void service_note_boot(struct core *core, const struct live_node *node, struct node_memory *memory);
