/* Whether a pending job would fit, were some jobs gone or suspended. It changes no job or node. */
#pragma once

#include "controller/core/preempt/parts.h"

/* A pending job, or one component of it. */
struct bid {
    struct run *run;
    const struct shape *shape;
    struct footing footing;
    uint32_t priority;
    hwloc_bitmap_t nodes;    /* where it may go */
    hwloc_bitmap_t promised; /* where it must go, on every node; or NULL */
    struct fit fit;          /* from the last trial that succeeded */
};

struct trial {
    struct core *core;
    struct bid *bids; /* the first component first */
    size_t bid_count;
    bool is_for_now;      /* jobs that are leaving still have their room */
    hwloc_bitmap_t nodes; /* those whose room has been worked out; no others are tried */
    int64_t *spare_licenses;
};

#define SCOPED_TRIAL(name, core) OWNED(trial_release) struct trial name = trial_new(core)

struct trial trial_new(struct core *core);
void trial_release(struct trial *trial);

void trial_add_bid(struct trial *trial, struct run *run, const struct shape *shape,
                   hwloc_const_bitmap_t nodes);
/* After the bids. */
void trial_count_licenses(struct trial *trial);
/* Works out the node's room from the verdicts on its jobs, less what is promised to others. */
void trial_take_node(struct trial *trial, uint32_t rank);

bool trial_may_use(const struct trial *trial, uint32_t rank);
/* Whether every bid may. */
bool trial_may_preempt(const struct trial *trial, const struct tenure *tenure);
bool trial_fits(struct trial *trial);
