/* A study's figures as words and tables, which the terminal and the page both show. */
#pragma once

#include "cli/sim/figures.h"

/* Of the partitions and accounts, the busiest so many are shown. */
enum { MOST_GROUPS_SHOWN = 24 };

struct grid {
    const char **cells; /* row by row, from the headings on. The first column has names. */
    size_t rows, columns;
};

const char *workload_summary(const struct study *study, const struct figures *figures,
                             struct arena *arena);
struct grid overall_grid(const struct study *study, const struct figures *figures,
                         struct arena *arena);
struct grid group_grid(const struct study *study, const struct figures *figures,
                       enum grouping grouping, struct arena *arena);

/* Why jobs of a trial never started, with how many: the commonest reasons, and NULL after them. */
const char **obstacle_lines(const struct trial *trial, struct arena *arena);
