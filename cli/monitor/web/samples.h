/* How busy the cluster has been in the last hour, as this process saw it. A zeroed one is empty. */
#pragma once

#include "cli/monitor/picture.h"

enum { SAMPLE_SECONDS = 5, MAX_SAMPLES = 3600 / SAMPLE_SECONDS };

struct sample {
    int64_t time;
    struct load cpus, gpus;
    uint64_t running, pending;
};

struct samples {
    struct sample items[MAX_SAMPLES]; /* oldest first */
    size_t count;
};

/* A sample replaces one that was taken in the same SAMPLE_SECONDS. */
void samples_take(struct samples *samples, const struct picture *picture);
