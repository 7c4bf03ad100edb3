/* Nodes that are taken out of service by what they report, and not by an admin. */
#pragma once

#include "controller/core/state.h"

/* A node that is drained already keeps its reason. */
void outage_drain(struct core *core, struct live_node *node, const char *reason);

/* Drains a node that fails to begin one script after another, before it has had each job of the
 * queue requeued until that is held. */
void outage_note_script_end(struct core *core, struct live_node *node,
                            const struct step_ended *report);

/* The node goes down, or if it has jobs it is drained, so that a slip in the settings costs no
 * work. The second ends such an outage, and leaves any other alone. */
void outage_begin_for_hardware(struct core *core, struct live_node *node, const char *reason);
void outage_end_for_hardware(struct core *core, struct live_node *node);
