/* Chooses nodes for a job or a step from those on offer, best first, and deals tasks to them. */
#pragma once

#include "controller/core/base/heap.h"

#include <stddef.h>

struct node_counts {
    uint32_t least, most;
    uint32_t wanted; /* taken if they are there, even if fewer would hold the tasks */
};

struct offer {
    struct heap_item item;
    uint32_t index;    /* names the node to the caller */
    uint32_t capacity; /* in tasks */
    uint32_t tasks;    /* dealt to it */
};

/* Ready once nodes and tasks are set. */
struct shortlist {
    struct node_counts nodes;
    uint32_t tasks; /* zero if any number will do */
    struct offer *offers;
    size_t count, pinned;
    uint64_t capacity;
    struct heap smallest;
};

void shortlist_release(struct shortlist *shortlist);

/* Takes a node for good. These come before all the other offers. */
void shortlist_pin(struct shortlist *shortlist, uint32_t index, uint32_t capacity);
/* Takes it if more nodes are allowed, and else in place of a smaller one. */
void shortlist_offer(struct shortlist *shortlist, uint32_t index, uint32_t capacity);

bool shortlist_suffices(const struct shortlist *shortlist);
bool shortlist_is_complete(const struct shortlist *shortlist); /* no offer could improve it */

/* Puts the offers in order of index and deals the tasks: one to each node, and then to each in turn
 * until it has the next multiple of `stride`. */
void shortlist_deal(struct shortlist *shortlist, uint32_t stride);
