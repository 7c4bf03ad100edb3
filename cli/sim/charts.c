#include "cli/sim/charts.h"

#include "schemas/base/text.h"

#include <math.h>

/* In the units of the view box, which are about pixels. */
enum { WIDTH = 540, PLOT_HEIGHT = 200, LEFT = 52, RIGHT = 36, TOP = 10, BOTTOM = 26 };
enum { NAME_WIDTH = 120, VALUE_WIDTH = 80, BAR = 13, BAR_GAP = 7, LONGEST_NAME = 16 };
enum { GRID_LINES = 4 };

void add_escaped(struct buffer *out, const char *text)
{
    SCOPED_BUFFER(printable);
    text_add_printable(&printable, text);
    for (const char *at = buffer_text(&printable); *at; at++) {
        if (strchr("<>&\"'", *at))
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_add_char(out, *at);
    }
}

static void begin_chart(const char *title, size_t height, struct buffer *out)
{
    buffer_printf(out,
                  "<figure><figcaption>%s</figcaption>\n"
                  "<svg viewBox=\"0 0 %d %zu\" role=\"img\" aria-label=\"%s\">\n",
                  title, WIDTH, height, title);
}

static void end_chart(struct buffer *out)
{
    buffer_add_text(out, "</svg></figure>\n");
}

static void add_label(double x, double y, const char *anchor, const char *text, struct buffer *out)
{
    buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    add_escaped(out, text);
    buffer_add_text(out, "</text>\n");
}

static void add_rule(double x1, double y1, double x2, double y2, struct buffer *out)
{
    buffer_printf(out, "<path class=\"rule\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", x1, y1, x2, y2);
}

/* The least round distance between grid lines at which the highest value fits. */
static double grid_step(const struct line_chart *chart)
{
    double highest = 0;
    for (size_t i = 0; i < chart->series; i++)
        for (size_t point = 0; point < CHART_POINTS; point++)
            highest = fmax(highest, chart->values[i][point]);
    if (chart->unit == UNIT_SHARE)
        return ceil(fmax(highest - 1e-9, 1)) / GRID_LINES;
    double least = fmax(highest / GRID_LINES, 1), power = pow(10, floor(log10(least)));
    return ceil(least / power) * power;
}

void draw_lines(const struct line_chart *chart, struct buffer *out)
{
    const double width = WIDTH - LEFT - RIGHT, base = TOP + PLOT_HEIGHT, step = grid_step(chart);
    begin_chart(chart->title, TOP + PLOT_HEIGHT + BOTTOM, out);
    for (int i = 0; i <= GRID_LINES; i++) {
        double y = base - (double)PLOT_HEIGHT * i / GRID_LINES;
        FREED char *label = chart->unit == UNIT_SHARE ? xasprintf("%.0f%%", step * i * 100)
                                                      : xasprintf("%.0f", step * i);
        add_rule(LEFT, y, LEFT + width, y, out);
        add_label(LEFT - 6, y + 4, "end", label, out);
    }
    for (const struct tick *tick = chart->ticks; tick < chart->ticks + chart->tick_count; tick++) {
        double x = LEFT + width * tick->place;
        add_rule(x, TOP, x, base + 4, out);
        add_label(x, base + 18, "middle", tick->label, out);
    }
    for (size_t i = 0; i < chart->series; i++) {
        buffer_printf(out, "<polyline class=\"s%zu\" points=\"", i);
        for (int point = 0; point < CHART_POINTS; point++)
            buffer_printf(out, "%.1f,%.1f ", LEFT + width * point / (CHART_POINTS - 1),
                          base - PLOT_HEIGHT * chart->values[i][point] / (step * GRID_LINES));
        buffer_add_text(out, "\"/>\n");
    }
    end_chart(out);
}

static const char *shortened(const char *name, struct arena *arena)
{
    int length = LONGEST_NAME;
    if (strlen(name) <= LONGEST_NAME)
        return name;
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(arena, "%.*s…", length, name);
}

void draw_bars(const char *title, struct group_list list, size_t series, enum measure measure,
               struct buffer *out)
{
    SCOPED_ARENA(arena);
    double highest = 1e-9;
    for (size_t row = 0; row < list.count; row++)
        for (size_t i = 0; i < series; i++)
            highest = fmax(highest, list.groups[row].values[i][measure]);
    size_t pitch = series * BAR + BAR_GAP;
    begin_chart(title, TOP + list.count * pitch, out);
    for (size_t row = 0; row < list.count; row++) {
        double top = (double)(TOP + row * pitch);
        add_label(NAME_WIDTH - 6, top + (double)series * BAR / 2 + 3, "end",
                  shortened(list.groups[row].name, &arena), out);
        for (size_t i = 0; i < series; i++) {
            double value = list.groups[row].values[i][measure], y = top + (double)i * BAR;
            double length = (WIDTH - NAME_WIDTH - VALUE_WIDTH) * value / highest;
            buffer_printf(
                out, "<rect class=\"s%zu\" x=\"%d\" y=\"%.1f\" width=\"%.1f\" height=\"%d\"/>\n", i,
                NAME_WIDTH, y, length, BAR - 1);
            add_label(NAME_WIDTH + length + 4, y + BAR - 3, "start",
                      value_text(value, measures[measure].unit, &arena), out);
        }
    }
    end_chart(out);
}
