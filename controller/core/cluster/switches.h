/* The switches of topology.conf, as sets of nodes. */
#pragma once

#include "controller/core/state.h"

struct live_switch {
    hwloc_bitmap_t nodes;
    uint32_t level;
};

struct switches {
    struct live_switch *all;
    size_t count;
    hwloc_bitmap_t *networks; /* the nodes of each top switch; those under none are one more */
    size_t network_count;
    struct timer patience; /* on the wall clock: the next end of a wait for --switches */
};

/* Leaves core->switches NULL if there are none. */
void switches_init(struct core *core);
void switches_release(struct core *core);

/* How many leaves the nodes are under. It uses them up. */
uint32_t switches_count_leaves(const struct switches *switches, hwloc_bitmap_t nodes);
