/* Keeps the cluster's size, its nodes' outages and its reservations over time, for reports. */
#pragma once

#include "controller/core/state.h"

void period_restore(struct core *core, uint64_t key, const struct past_period *period);
void periods_start(struct core *core);
void periods_release(struct core *core);

/* After anything that may have taken the node out of service, or brought it back. */
void periods_review_node(struct core *core, struct live_node *node);
/* After a node has been found to have other hardware. */
void periods_review_size(struct core *core);
/* With a reservation as it is shown while it lasts, or with NULL once it has ended at that time. */
void periods_review_reservation(struct core *core, struct open_period **slot,
                                const struct reservation *shown, int64_t time);

/* What the cluster has, as in cpu=8,mem=16000; in the scratch arena. */
const char *periods_present_size(struct core *core);
