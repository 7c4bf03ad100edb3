/* Durations, counted in buckets. A zeroed histogram is empty and ready. */
#pragma once

#include "schemas/messages.h"

enum histogram_scale {
    HISTOGRAM_LATENCY, /* from 25 microseconds to 10 seconds */
    HISTOGRAM_WAIT,    /* from a second to a week */
};

struct histogram {
    uint64_t counts[MAX_BUCKETS], total_us;
};

/* A duration below zero, as after a step of the clock, counts as zero. */
void histogram_add(struct histogram *histogram, enum histogram_scale scale, int64_t duration_us);

/* It borrows the histogram. */
struct duration_spread histogram_spread(const struct histogram *histogram,
                                        enum histogram_scale scale);
