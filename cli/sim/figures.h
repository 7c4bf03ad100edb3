/* What a study has found, as numbers. */
#pragma once

#include "cli/sim/study.h"

enum measure {
    MEASURE_JOBS,
    MEASURE_SLOWDOWN,
    MEASURE_MEAN_WAIT,
    MEASURE_MEDIAN_WAIT,
    MEASURE_P95_WAIT,
    MEASURE_MAX_WAIT,
    MEASURE_TURNAROUND,
    MEASURE_UTILIZATION,
    MEASURE_COUNT,
};

enum unit { UNIT_COUNT, UNIT_RATIO, UNIT_SECONDS, UNIT_SHARE };

extern const struct measure_row {
    const char *key, *title;
    const char *heading; /* in the tables of groups, or NULL if it is not in them */
    enum unit unit;
} measures[MEASURE_COUNT];

extern const struct grouping_row {
    const char *key, *heading, *title;
} groupings[GROUPING_COUNT];

/* Over the jobs that ran to their end; but utilization counts all that held CPUs. */
struct group_figures {
    const char *name;
    double values[MAX_TRIALS][MEASURE_COUNT];
    double cpu_seconds; /* over all trials */
};

struct figures {
    struct group_figures overall;
    struct group_list {
        struct group_figures *groups; /* sizes from the smallest, and others from the busiest */
        size_t count;
    } by[GROUPING_COUNT];
    int64_t since, until[MAX_TRIALS]; /* the first arrival, and the last end */
    uint64_t cpus[MAX_TRIALS];
    size_t not_started[MAX_TRIALS], cut_short[MAX_TRIALS];
    const int64_t *waits[MAX_TRIALS]; /* in order; one for each job that ran to its end */
};

/* They live in the study's arena. */
struct figures figures_of(struct study *study);

/* For people: 28481, 92.6, 1:53:55, 68.6%. */
const char *value_text(double value, enum unit unit, struct arena *arena);
/* A for the first trial. */
static inline char trial_letter(size_t index)
{
    return (char)('A' + index);
}
