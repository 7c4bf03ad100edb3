/* What a job asks for, would get or has, as an amount of each TRES, billing included. */
#pragma once

#include "controller/core/schedule/fit.h"

struct amounts {
    const uint64_t *in_all;
    const uint64_t *on_node; /* the most on any one */
    const uint32_t *ranks;   /* of its nodes; NULL until it has some */
};

/* What any job of a shape gets at least. */
struct shape_amounts {
    struct amounts least;
    const char *licenses;
    uint64_t billing; /* of what it asks for */
    struct arena arena;
};

void shape_amounts_settle(struct core *core, struct shape *shape, const struct job_spec *spec);
void shape_amounts_release(struct shape *shape);

/* These are in the scratch arena. Those of a run or a promise have nothing by node. */
struct amounts amounts_of_fit(struct core *core, const struct shape *shape, const struct fit *fit);
struct amounts amounts_of_run(struct core *core, const struct run *run, const struct job *job);
struct amounts amounts_of_promise(struct core *core, const struct job *job);

/* Billing is by the partition's TRESBillingWeights, or else the count of CPUs. */
void billing_add_up(const struct core *core, struct partition *partition); /* from its totals */
void billing_describe(struct core *core, const struct job *job,
                      const struct live_partition *partition, struct placement *placement);
