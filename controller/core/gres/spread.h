/* Goes with a shortlist: finds nodes that hold both the tasks and the GPUs of --gpus, and deals
 * devices to the nodes of any demand. It changes nothing. */
#pragma once

#include "controller/core/gres/choice.h"

struct spread {
    const struct gres_demand *demand;
    struct arena *scratch;
    struct gres_supply (*supply_of)(const void *context, uint32_t index);
    const void *context;

    struct candidate *candidates;
    size_t count;
};

/* For a demand that spans, in place of shortlist_offer. Returns whether no more are needed. */
bool spread_offer(struct spread *spread, const struct shortlist *shortlist, uint32_t index,
                  uint32_t capacity);
/* Adds the best of the offers to those that are pinned. Returns whether they suffice. */
bool spread_choose(struct spread *spread, struct shortlist *shortlist);

/* After shortlist_deal: the devices for each offer, or NULL without a demand. If the shortlist has
 * no count of tasks, each node has `tasks_each`. */
const struct stock **spread_deal(const struct spread *spread, struct shortlist *shortlist,
                                 uint32_t tasks_each);
