/* The pending jobs that could start, in the order in which they are tried: those of reservations,
 * then by the partition's tier, by priority, and first in, first out. A job has a ticket for each
 * of its partitions and reservations.
 *
 * A lane holds the tickets of one shape whose priorities rise and fall together, so that their
 * order never changes. A shape has a heap of lanes, and a partition has a heap of shapes. */
#pragma once

#include "controller/core/priority/priority.h"
#include "controller/core/schedule/shapes.h"

struct ticket {
    struct heap_item item;
    double merit; /* its priority, less its lane's level */
    struct run *run;
    struct shape *shape;
    struct lane *lane;
    struct ticket *next; /* of the run */
    uint32_t choice;     /* which of its reservations it is for */
    uint32_t releases;   /* its lane's, when it joined */
};

/* It has no padding: it is hashed. */
struct lane_key {
    struct shape *shape;
    struct cohort *cohort;
    const struct live_qos *qos;
    enum drift drift;
    uint32_t minutes;          /* zero, unless limits are enforced or jobs preempt */
    uint32_t uid, time_waived; /* from here on zero, unless limits are enforced */
    const struct live_association *association;
};

struct lane {
    struct index_entry by_key; /* beside the key, which a search reads next */
    struct lane_key key;
    struct heap tickets;
    double level;
    double first_merit;    /* so that lanes are compared without a look at their tickets */
    struct heap_item item; /* in the shape's heap, unless it is parked */
    struct lane **list, *prev, *next;
    enum job_reason reason; /* why it is parked */
    struct gate *gate;      /* where, if by a limit */
    struct heap_item at_gate;
    enum job_reason last_limit;
    uint32_t releases; /* from gates */
};

struct heap queue_heap_of_lanes(void);
struct heap queue_heap_of_shapes(void);

/* A ticket that is in no queue, with a lane of its own. It must not be moved. */
struct ticket_draft {
    struct ticket ticket;
    struct lane lane;
    struct error error; /* why it has no shape, if that is the job's fault */
};

/* The two steps of queue_add, which change nothing: what keeps a run out of the queue altogether,
 * and what keeps it out of one partition. */
enum job_reason queue_obstacle(struct core *core, const struct run *run, const struct job *job);
enum job_reason queue_draft(struct core *core, struct run *run, const struct job *job,
                            const char *partition_name, struct live_reservation *reservation,
                            struct ticket_draft *out);

/* Gives a pending run its tickets, or else its obstacle. */
void queue_add(struct core *core, struct run *run, const struct job *job);
void queue_remove(struct core *core, struct run *run);
/* Takes each lane's level anew. The work is by lane, not by job. */
void queue_reorder(struct core *core);

bool run_is_ahead(const struct run *a, const struct run *b);
bool ticket_is_ahead(const struct ticket *a, const struct ticket *b);
struct lane *lane_find(const struct core *core, const struct lane_key *key); /* or NULL */
struct ticket *lane_first_ticket(const struct lane *lane);
/* These are for shapes that have a lane in their heap. */
struct ticket *queue_first_ticket(const struct shape *shape);
struct run *queue_first_of(const struct shape *shape);
bool queue_is_ahead(const struct shape *a, const struct shape *b);
/* Takes the shapes of a list back into their partitions' heaps. */
void queue_take_back(struct core *core, struct shape **list);

/* A parked lane is passed over, with the jobs that join it. It leaves the list when it empties. */
void lane_park(struct core *core, struct lane *lane, enum job_reason reason, struct lane **list);
void lane_unpark(struct core *core, struct lane *lane);
void lanes_unpark(struct core *core, struct lane **list);

/* Why a job cannot start in this shape however long it waits; none if it can. */
enum job_reason shape_obstacle(const struct shape *shape, const struct job *job);
/* As a job leaves the queue: keeps what held it up, for sacct. */
void queue_note_obstacle(const struct run *run, struct job *job);
enum job_reason queue_reason(struct core *core, const struct run *run);
