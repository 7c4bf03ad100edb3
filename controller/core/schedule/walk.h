/* The tickets of some shapes in the queue's order, without changing the queue. A step costs a
 * logarithm of those taken so far. A walk is void once core->queue_version has changed. */
#pragma once

#include "controller/core/schedule/queue.h"

/* A zeroed one has no tickets. */
struct queue_walk {
    struct heap frontier;
    bool *last_is_skipped;
    struct arena arena;
};

void queue_walk_add_shape(struct queue_walk *walk, const struct shape *shape);
struct ticket *queue_walk_next(struct queue_walk *walk); /* NULL at the end */
/* Leaves out the rest of the lane of the last ticket. */
void queue_walk_skip_lane(struct queue_walk *walk);
void queue_walk_release(struct queue_walk *walk);
