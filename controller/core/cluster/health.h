/* Whether nodes are there: signs of life, silence, and return. */
#pragma once

#include "controller/core/state.h"

uint32_t heartbeat_ms(const struct settings *settings);

/* Silence counts from now, so that the controller's own downtime counts against nobody. */
void health_start(struct core *core);

const char *node_state_label(const struct core *core, const struct live_node *node);
void node_announce(struct core *core, const struct live_node *node);
/* Refreshes it, and announces its state. */
void node_changed(struct core *core, struct live_node *node);
void node_recall(struct core *core, struct live_node *node); /* has it register again */
void node_evict(struct core *core, struct live_node *node);  /* requeues or fails its jobs */
void node_revoke(struct core *core, struct live_node *node);
/* Of a node that returns to service: if it is silent, it has SlurmdTimeout from now. */
void node_expect(struct core *core, struct live_node *node);

void node_heard(struct core *core, struct live_node *node);

/* Takes a registration's incarnation: gives up the work of an earlier one, and returns the node to
 * service if ReturnToService allows. */
void node_returned(struct core *core, struct live_node *node, uint64_t incarnation);
