/* The Standard Workload Format of the Parallel Workloads Archive. */
#pragma once

#include "cli/sim/workload.h"

struct swf_reader {
    struct workload *workload;
    int64_t start_time;
    uint32_t processors, nodes; /* from the header */
};

/* A line of the header, or a job. */
int swf_read_line(struct swf_reader *reader, const char *line, struct error *error);
