/* Charts as SVG elements. The series have the classes s0, s1 and so on, for the page to colour. */
#pragma once

#include "cli/sim/figures.h"

enum { CHART_POINTS = 120, MOST_TICKS = 8 };

struct tick {
    double place; /* from 0 at the left to 1 at the right */
    const char *label;
};

struct line_chart {
    const char *title;
    enum unit unit;
    double values[MAX_TRIALS][CHART_POINTS]; /* evenly spaced */
    size_t series;
    struct tick ticks[MOST_TICKS];
    size_t tick_count;
};

void draw_lines(const struct line_chart *chart, struct buffer *out);
/* A bar for each group and series, as long as its value of the measure. */
void draw_bars(const char *title, struct group_list list, size_t series, enum measure measure,
               struct buffer *out);

/* Adds text that can be neither markup nor a control character. */
void add_escaped(struct buffer *out, const char *text);
