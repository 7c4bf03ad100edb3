/* What the scheduler asks about the generic resources of a shape. */
#pragma once

#include "controller/core/gres/choice.h"
#include "controller/core/schedule/fit.h"

struct shape_gres {
    struct gres_demand demand;
    const char *tres; /* of the fewest nodes */
    uint64_t gpus;    /* likewise */
    struct arena arena;
};

/* An update replaces what is asked for on each node, and leaves the rest. Either may be NULL. */
const struct gres_request *gres_request_amended(struct core *core,
                                                const struct gres_request *earlier,
                                                const struct gres_request *update);

/* Adds all of the spec that bears on shape_gres_settle and is not in a demand. */
void shape_gres_key(const struct job_spec *spec, struct buffer *key);

/* Sets shape->gres, unless nothing is asked for, and the counts and memory that follow from it. */
int shape_gres_settle(struct core *core, struct shape *shape, const struct job_spec *spec,
                      struct error *error);
int shape_gres_limit_nodes(struct shape *shape, struct error *error); /* once they are counted */
void shape_gres_count_fewest(const struct core *core, struct shape *shape);
void shape_gres_release(struct shape *shape);

/* What goes with the GPUs among the devices. */
uint64_t shape_gres_cpus(const struct shape *shape, const struct stock *devices);
uint64_t shape_gres_memory(const struct shape *shape, const struct stock *devices);
/* Adds as many of the pick's cores as can be near its devices. */
void shape_gres_choose_cores(const struct shape *shape, const struct pick *pick,
                             hwloc_bitmap_t out);

void shape_gres_describe(const struct shape *shape, struct job *job);

/* Fails with what was asked and the most that these nodes have, if that is too little. */
int shape_gres_check(struct core *core, const struct shape *shape, hwloc_const_bitmap_t nodes,
                     const char *which, struct error *error);
