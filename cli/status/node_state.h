/* The state of a node, as it follows from its record, in Slurm's words. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

enum node_spelling {
    NODE_STATE_SHORT,    /* drng*: sinfo's %t */
    NODE_STATE_LONG,     /* draining*: sinfo's %T */
    NODE_STATE_COMPLETE, /* MIXED+DRAIN+NOT_RESPONDING: scontrol */
};

void node_state_format(const struct node *node, enum node_spelling spelling, struct buffer *out);

/* Higher for the states that sinfo lists first. */
int64_t node_state_rank(const struct node *node);

bool node_is_busy(const struct node *node);

/* Whether the node is in a state such as idle or DRAIN, or in all of idle&drain. Each is named as
 * for sinfo --states. Returns 1, 0, or -1 for an unknown word. */
int node_is_in_state(const struct node *node, const char *words, struct error *error);

/* All but those that it keeps for its system. */
uint32_t node_usable_cpus(const struct node *node);
