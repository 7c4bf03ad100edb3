/* Which limits hold for a job, and whether it keeps within them. The first to set a limit decides:
 * the partition's QOS, the job's QOS (with OverPartQOS the other way round), its association. */
#pragma once

#include "controller/core/limits/tabs.h"

/* One limit that holds for a debtor. */
struct bound {
    const struct rule *rule;
    size_t slot;
    double value;               /* with any LimitFactor */
    const struct live_qos *qos; /* whose it is: one of these two */
    struct live_association *association;
};

/* Stops at the first of which the test is true, and says whether there was one. */
bool bounds_any(struct core *core, const struct debtor *debtor,
                bool (*test)(struct core *core, const struct bound *bound, void *context),
                void *context);
/* Whether any depends on what the job is given, or for how long. */
bool bounds_weigh_size(struct core *core, const struct debtor *debtor);
/* For a limit that a job has one of; INFINITE64 if none is set. */
uint64_t bounds_value(struct core *core, const struct debtor *debtor, enum limit_kind kind);
/* Whether the job's QOS or its partition's has the flag. */
bool debtor_has_flag(struct core *core, const struct debtor *debtor, enum qos_flag flag);

/* A job as the limits see it. */
struct plea {
    struct debtor debtor;
    struct amounts amounts;
    uint32_t minutes; /* INFINITE32 is no limit */
    uint32_t jobs;    /* that it submits */
    bool time_waived; /* an operator has set its time limit */
};

enum hurdle {
    HURDLE_SUBMIT, /* may it join the queue? */
    HURDLE_ALONE,  /* could it ever start? */
    HURDLE_ACCRUE, /* may it gain priority by age? */
    HURDLE_START,  /* may it start now? */
};

struct breach {
    struct bound bound;
    struct tab *tab; /* NULL for a limit on one job */
    double used, need;
};

bool bound_is_broken(struct core *core, const struct bound *bound, const struct plea *plea,
                     enum hurdle hurdle, struct breach *out);
/* The first limit that the plea breaks, if there is one. */
bool breach_find(struct core *core, const struct plea *plea, enum hurdle hurdle,
                 struct breach *out);
enum job_reason breach_reason(const struct core *core, const struct breach *breach);
/* Whether it is of a count of nodes, which nodes that are counted already would not add to. */
bool breach_is_of_nodes(const struct breach *breach);

/* As if it started now. */
struct holding plea_holding(const struct core *core, const struct plea *plea);
