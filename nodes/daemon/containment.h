/* The daemon's part in containing steps: it claims a cgroup for the node, clears away what runs
 * leave in it, and drains the node if it cannot keep jobs within their means. */
#pragma once

#include "nodes/daemon/state.h"

/* Finds the cgroup of an earlier daemon. */
void containment_recover(struct daemon *node);
void containment_release(struct daemon *node);

/* Makes the node ready for its settings, or drains it. True if node->constrains has changed, which
 * the controller must be told. */
bool containment_prepare(struct daemon *node);
/* Whether the settings ask for more than the node has been able to do. */
bool containment_is_lacking(const struct daemon *node);

void containment_describe(const struct daemon *node, struct host_report *report);

/* For a step whose supervisor has died. */
void containment_kill_step(const struct daemon *node, const struct ledger_entry *step);
void containment_end_run(const struct daemon *node, uint64_t job_serial);

/* Without a job id, it is of a step whose supervisor has died. */
void containment_take_stuck(struct daemon *node, const struct supervisor_stuck *stuck);
