/* Lanes that a limit holds back leave the queue and wait at a gate of its tab, with the others that
 * need as much. When the tab falls, only its open gates let lanes through, a few at a time and
 * the best first. So jobs that are held cost nothing, however many they are. */
#pragma once

#include "controller/core/limits/bounds.h"
#include "controller/core/schedule/queue.h"

void gate_hold(struct core *core, struct lane *lane, const struct breach *breach);
/* For what no tab tells the end of. The lane is tried again in a few seconds. */
void gate_hold_briefly(struct core *core, struct lane *lane, enum job_reason reason);
/* Likewise, and also whenever the breach's tab falls. */
void gate_hold_for_other_fit(struct core *core, struct lane *lane, const struct breach *breach);

/* The tab has fallen, or its nodes may have room. */
void gates_loosen(struct core *core, struct tab *tab);
void gates_open_all(struct core *core); /* after a change to the limits */
/* One round. Tabs whose gates are still open stay in core->limits.loosened. */
void gates_let_through(struct core *core);

/* For the queue: after a change to a lane's tickets or list, and to the order of all lanes. */
void gates_review_lane(struct lane *lane);
void gates_reorder(struct core *core);
