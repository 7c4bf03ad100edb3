/* What the processes of a job or step used, as formulas for a struct job_row. */
#pragma once

#include "cli/status/job_row.h"

extern const struct formula used_total_cpu, used_user_cpu, used_system_cpu;

/* Each figure of a step: its formula's name, what it is of, and which side of that it shows. */
#define PEAK_FIGURES(FIGURE, name, subject) \
    FIGURE(mean_##name, subject, MEAN)      \
    FIGURE(most_##name, subject, MOST)      \
    FIGURE(most_##name##_node, subject, MOST_NODE) FIGURE(most_##name##_task, subject, MOST_TASK)
#define LOW_FIGURES(FIGURE, name, subject)           \
    FIGURE(least_##name, subject, LEAST)             \
    FIGURE(least_##name##_node, subject, LEAST_NODE) \
    FIGURE(least_##name##_task, subject, LEAST_TASK)

// clang-format off
#define USAGE_FIGURES(FIGURE) \
    FIGURE(mean_cpu, GAUGE_CPU, MEAN) \
    LOW_FIGURES(FIGURE, cpu, GAUGE_CPU) \
    PEAK_FIGURES(FIGURE, memory, GAUGE_MEMORY) \
    PEAK_FIGURES(FIGURE, virtual, GAUGE_VIRTUAL_MEMORY) \
    PEAK_FIGURES(FIGURE, pages, GAUGE_PAGES) \
    PEAK_FIGURES(FIGURE, read, GAUGE_READ) \
    PEAK_FIGURES(FIGURE, written, GAUGE_WRITTEN) \
    PEAK_FIGURES(FIGURE, in, TRES_IN) \
    LOW_FIGURES(FIGURE, in, TRES_IN) \
    FIGURE(total_in, TRES_IN, TOTAL) \
    PEAK_FIGURES(FIGURE, out, TRES_OUT) \
    LOW_FIGURES(FIGURE, out, TRES_OUT) \
    FIGURE(total_out, TRES_OUT, TOTAL)
// clang-format on

#define DECLARE_FIGURE(name, subject, side) extern const struct formula name;
USAGE_FIGURES(DECLARE_FIGURE)

/* Adds "requested" and "consumed", which are Slurm's words for what came in and what went out. */
void usage_add_json(const struct job_row *row, json_t *tres);
