/* Suspensions that the controller ends by itself: for a preemptor, or for another job's time slice.
 * A paused job keeps its cores from all who may not preempt it, so it cannot starve. */
#pragma once

#include "controller/core/preempt/parts.h"

/* Harmless if it is suspended. Its tenure is replaced. */
void run_pause(struct core *core, struct run *run);

/* On these nodes: pauses jobs that must wait for their turn, resumes those that can go on, and
 * tells the timeline when the others will end. */
void pauses_review(struct core *core, hwloc_const_bitmap_t nodes);

bool has_waited_longer(const struct heap_item *a, const struct heap_item *b);
