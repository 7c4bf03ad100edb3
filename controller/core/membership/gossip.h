/* How the chart spreads: each cluster tells those that it is linked with, until they have the same.
 */
#pragma once

#include "controller/core/links/links.h"
#include "controller/core/membership/chart.h"

extern const struct link_watcher gossip_watcher;

void gossip_spread(struct core *core); /* after a change */
bool gossip_agrees(const struct core *core, const char *cluster);
claim_witness gossip_knows_of_claim; /* its context is the core */
void gossip_release(struct core *core);
