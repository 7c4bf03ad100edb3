/* The study as one page of HTML. */
#include "cli/sim/charts.h"
#include "cli/sim/print.h"
#include "cli/sim/tables.h"

#include <math.h>
#include <sys/param.h>
#include <time.h>

enum { TIME_TICKS = 5, MOST_BARS = 12, DAY = 24 * 3600 };

/* The colours are Okabe and Ito's, which colour-blind readers can tell apart. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n<style>\n"
    "body{font:15px/1.4 sans-serif;color:#222;background:#fff;max-width:1120px;margin:2em auto;"
    "padding:0 1em}\n"
    "h1{font-size:1.5em;overflow-wrap:anywhere}h2{font-size:1.2em;margin-top:1.8em}\n"
    "ul{list-style:none;padding:0}ul ul{padding-left:2em;color:#a33}\n"
    "b{color:#fff;background:var(--c);padding:0 .45em;border-radius:3px}\n"
    "table{border-collapse:collapse;display:block;overflow-x:auto;margin:1em 0;font-size:14px}\n"
    "td,th{padding:.15em .7em;text-align:right;white-space:nowrap;border-bottom:1px solid #ddd}\n"
    "td:first-child,th:first-child{text-align:left;padding-left:0}\n"
    "figure{display:inline-block;vertical-align:top;width:540px;max-width:100%;margin:.6em 10px "
    ".6em 0}\n"
    "figcaption{font-weight:bold}text{font-size:11px;fill:#444}.rule{stroke:#ddd}\n"
    "polyline{fill:none;stroke:var(--c);stroke-width:1.6;stroke-linejoin:round}rect{fill:var(--c)}"
    "\n"
    ".s0{--c:#0072b2}.s1{--c:#d55e00}.s2{--c:#009e73}.s3{--c:#cc79a7}\n"
    "</style>\n";

static void add_element(const char *tag, const char *text, struct buffer *out)
{
    buffer_printf(out, "<%s>", tag);
    add_escaped(out, text);
    buffer_printf(out, "</%s>", tag);
}

static void add_grid(struct grid grid, struct buffer *out)
{
    buffer_add_text(out, "<table>\n");
    for (size_t row = 0; row < grid.rows; row++) {
        buffer_add_text(out, "<tr>");
        for (size_t i = 0; i < grid.columns; i++)
            add_element(row ? "td" : "th", grid.cells[row * grid.columns + i], out);
        buffer_add_text(out, "</tr>\n");
    }
    buffer_add_text(out, "</table>\n");
}

static void add_legend(const struct study *study, struct arena *arena, struct buffer *out)
{
    buffer_add_text(out, "<ul>\n");
    for (size_t i = 0; i < study->trial_count; i++) {
        buffer_printf(out, "<li><b class=\"s%zu\">%c</b> ", i, trial_letter(i));
        add_escaped(out, study->trials[i].name);
        buffer_add_text(out, "<ul>");
        for (const char **line = obstacle_lines(&study->trials[i], arena); *line; line++)
            add_element("li", *line, out);
        buffer_add_text(out, "</ul></li>\n");
    }
    buffer_add_text(out, "</ul>\n");
}

struct period {
    int64_t since, length;
};

/* Each point is the mean over its slice of the period. */
static void spread(double *points, struct period period, int64_t since, int64_t until, double level)
{
    double scale = (double)CHART_POINTS / (double)period.length;
    double from = (double)(since - period.since) * scale,
           to = (double)(until - period.since) * scale;
    for (int point = (int)from; point < CHART_POINTS && point < to; point++)
        points[point] += level * (fmin(to, point + 1) - fmax(from, point));
}

static void mark_dates(struct line_chart *chart, struct period period, struct arena *arena)
{
    for (int i = 0; i < TIME_TICKS; i++) {
        time_t time = period.since + period.length * i / (TIME_TICKS - 1);
        struct tm local;
        char date[32] = "";
        if (localtime_r(&time, &local))
            strftime(date, sizeof date, period.length > (int64_t)8 * DAY ? "%F" : "%a %T", &local);
        chart->ticks[chart->tick_count++] =
            (struct tick){ (double)i / (TIME_TICKS - 1), arena_strdup(arena, date) };
    }
}

static void add_courses(const struct study *study, const struct figures *figures,
                        struct arena *arena, struct buffer *out)
{
    struct line_chart use = { .title = "CPUs in use", .unit = UNIT_SHARE };
    struct line_chart queue = { .title = "Jobs waiting to start", .unit = UNIT_COUNT };
    struct period period = { figures->since, 1 };
    use.series = queue.series = study->trial_count;
    for (size_t i = 0; i < study->trial_count; i++)
        period.length = MAX(period.length, figures->until[i] - period.since);
    for (size_t i = 0; i < study->trial_count; i++) {
        const struct trial *trial = &study->trials[i];
        for (size_t s = 0; s < trial->spell_count; s++)
            spread(use.values[i], period, trial->spells[s].since, trial->spells[s].until,
                   trial->spells[s].cpus / (double)figures->cpus[i]);
        for (size_t job = 0; job < study->workload.count; job++)
            if (trial->passages[job].start)
                spread(queue.values[i], period, study->workload.jobs[job].arrival,
                       trial->passages[job].start, 1);
    }
    mark_dates(&use, period, arena);
    mark_dates(&queue, period, arena);
    draw_lines(&use, out);
    draw_lines(&queue, out);
}

/* On a logarithmic axis, which begins at one second. */
static void add_waits(const struct study *study, const struct figures *figures, struct buffer *out)
{
    static const struct tick marks[MOST_TICKS] = {
        { 1, "1 s" },    { 10, "10 s" },   { 60, "1 min" },  { 600, "10 min" },
        { 3600, "1 h" }, { 21600, "6 h" }, { DAY, "1 day" }, { 7 * DAY, "1 week" },
    };
    struct line_chart chart = { .title = "Jobs that started within a wait of",
                                .unit = UNIT_SHARE,
                                .series = study->trial_count };
    double longest = 60;
    for (size_t i = 0; i < chart.series; i++)
        longest = fmax(longest, figures->overall.values[i][MEASURE_MAX_WAIT]);
    for (const struct tick *mark = marks; mark < marks + MOST_TICKS && mark->place <= longest;
         mark++)
        chart.ticks[chart.tick_count++] =
            (struct tick){ log(mark->place) / log(longest), mark->label };
    for (size_t i = 0; i < chart.series; i++) {
        size_t count = (size_t)figures->overall.values[i][MEASURE_JOBS], within = 0;
        for (int point = 0; count && point < CHART_POINTS; point++) {
            int64_t wait = llround(pow(longest, (double)point / (CHART_POINTS - 1)));
            while (within < count && figures->waits[i][within] <= wait)
                within++;
            chart.values[i][point] = (double)within / (double)count;
        }
    }
    draw_lines(&chart, out);
}

void write_page(const struct study *study, const struct figures *figures, struct buffer *out)
{
    SCOPED_ARENA(arena);
    const char *title = arena_printf(&arena, "Simulation of %s", study->workload.name);
    buffer_add_text(out, head);
    add_element("title", title, out);
    buffer_add_text(out, "</head><body>\n");
    add_element("h1", title, out);
    add_element("p", workload_summary(study, figures, &arena), out);
    add_legend(study, &arena, out);
    buffer_add_text(out, "<figure>");
    add_grid(overall_grid(study, figures, &arena), out);
    buffer_add_text(out, "</figure>\n");
    add_waits(study, figures, out);
    add_element("h2", "Over time", out);
    add_courses(study, figures, &arena, out);
    for (enum grouping grouping = GROUPING_COUNT; grouping-- > 0;) {
        struct group_list list = figures->by[grouping];
        if (grouping != BY_SIZE)
            list.count = MIN(list.count, MOST_BARS);
        add_element("h2", arena_printf(&arena, "By %s", groupings[grouping].title), out);
        draw_bars(measures[MEASURE_MEAN_WAIT].title, list, study->trial_count, MEASURE_MEAN_WAIT,
                  out);
        draw_bars(measures[MEASURE_SLOWDOWN].title, list, study->trial_count, MEASURE_SLOWDOWN,
                  out);
        add_grid(group_grid(study, figures, grouping, &arena), out);
    }
    buffer_add_text(out, "</body></html>\n");
}
