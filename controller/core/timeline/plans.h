/* The bookings of waiting jobs. They outlast the pass that made them, so that expected starts hold
 * still and the next pass has only to check them. None of this is stored. */
#pragma once

#include "controller/core/timeline/search.h"

/* For one ticket of a run, or for one task of an array. */
struct plan {
    struct booking booking;
    const struct live_partition *partition;
    uint64_t shape_serial;
    uint32_t least_minutes;
    uint64_t pass;     /* the last that kept it */
    uint64_t premises; /* a hash of all that it was searched among */
    int64_t sought_us;
    int64_t foreseen_start; /* as it was made, if that was ahead of time; or zero */
    bool leads;             /* no job ahead of it waits for its partition */
    struct plan *next;
};

/* A run's, in order of start within each partition. */
struct plans {
    uint64_t serial;
    struct plan *first;
    UT_hash_handle hh;
};

/* Without an opening, it says that the job's start cannot be foreseen. */
struct plan *plan_new(struct core *core, const struct wish *wish, const struct opening *opening);
void plan_destroy(struct core *core, struct plan **plan);

struct plan *plans_of(const struct core *core, uint64_t serial);
/* The first in the partition that the pass has not kept yet; pass zero asks for the first. */
struct plan *plan_find(const struct core *core, uint64_t serial,
                       const struct live_partition *partition, uint64_t pass);
/* Takes the place of `old`, which may be NULL. With a NULL plan, that is only dropped. */
void plans_replace(struct core *core, uint64_t serial, struct plan *old, struct plan *plan);

/* Whether its time has come, and jobs whose time is up are still leaving its nodes. They leave one
 * node after another, and if the job took the first that are free, the plans behind it would fall.
 * It waits only a moment, after which the scheduler runs again. */
bool plan_is_worth_a_wait(struct core *core, const struct plan *plan);

void plans_drop(struct core *core, uint64_t serial);
void plans_drop_unkept(struct core *core, uint64_t pass);

/* Gives a pending job its expected start, end and nodes. */
void plans_show(struct core *core, const struct run *run, struct job *job);
bool node_is_planned(const struct core *core, const struct live_node *node);
struct placement *placement_of_fit(struct core *core, const struct fit *fit);
