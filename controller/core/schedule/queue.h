/* The pending jobs that could start, in the order in which they are tried: by the partition's tier,
 * by priority, and then first in, first out. A job has a ticket for each of its partitions, a shape
 * has a heap of tickets, and a partition has a heap of shapes. */
#pragma once

#include "controller/core/schedule/shapes.h"

struct ticket {
    struct heap_item item;
    struct run *run;
    struct shape *shape;
    struct ticket *next; /* of the run */
};

struct heap queue_heap_of_tickets(void);
struct heap queue_heap_of_shapes(void);

/* Gives a pending run its tickets, or else its obstacle. */
void queue_add(struct core *core, struct run *run, const struct job *job);
void queue_remove(struct core *core, struct run *run);

bool run_is_ahead(const struct run *a, const struct run *b);
struct run *queue_first_of(const struct shape *shape);
bool queue_is_ahead(const struct shape *a, const struct shape *b);
/* Takes the shapes of a list back into their partitions' heaps. */
void queue_take_back(struct core *core, struct shape **list);

uint32_t job_priority(const struct job *job);
/* Why a job cannot start in this shape however long it waits; none if it can. */
enum job_reason shape_obstacle(const struct shape *shape, const struct job *job);
enum job_reason queue_reason(struct core *core, const struct run *run);
