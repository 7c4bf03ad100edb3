#include "cli/sim/tables.h"

#include "schemas/values/timestamp.h"

#include <sys/param.h>

enum { MOST_OBSTACLES_SHOWN = 5 };

const char *workload_summary(const struct study *study, const struct figures *figures,
                             struct arena *arena)
{
    const struct workload *workload = &study->workload;
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(omitted);
    buffer_printf(&text, "%zu jobs of %zu users, from ", workload->count, workload->users.count);
    timestamp_format(figures->since, &text);
    buffer_add_text(&text, " to ");
    timestamp_format(workload->jobs[workload->count - 1].arrival, &text);
    workload_describe_omissions(workload, &omitted);
    if (omitted.size)
        buffer_printf(&text, "; left out: %s", buffer_text(&omitted));
    return arena_strdup(arena, buffer_text(&text));
}

/* Each trial after the first is followed by how far it differs from that. */
static void add_row(struct grid *grid, const char *title, const double *values, enum unit unit,
                    struct arena *arena)
{
    const char **cell = grid->cells + grid->rows++ * grid->columns;
    *cell++ = title;
    for (size_t i = 0; i < grid->columns / 2; i++) {
        *cell++ = value_text(values[i], unit, arena);
        if (i && values[0] && values[i] != values[0])
            *cell++ = arena_printf(arena, "%+.1f%%", (values[i] / values[0] - 1) * 100);
        else if (i)
            *cell++ = "";
    }
}

static void add_row_if_any(struct grid *grid, const char *title, const size_t *counts,
                           struct arena *arena)
{
    double values[MAX_TRIALS], sum = 0;
    for (size_t i = 0; i < MAX_TRIALS; i++)
        sum += values[i] = (double)counts[i];
    if (sum)
        add_row(grid, title, values, UNIT_COUNT, arena);
}

struct grid overall_grid(const struct study *study, const struct figures *figures,
                         struct arena *arena)
{
    struct grid grid = { .rows = 1, .columns = 2 * study->trial_count };
    const char **cell = grid.cells =
        ARENA_NEW(arena, const char *, (MEASURE_COUNT + 4) * grid.columns);
    *cell++ = "";
    double values[MAX_TRIALS] = { 0 };
    for (size_t i = 0; i < study->trial_count; i++) {
        *cell++ = arena_printf(arena, "%c", trial_letter(i));
        if (i)
            *cell++ = arena_printf(arena, "%c/A", trial_letter(i));
        values[i] = (double)figures->cpus[i];
    }
    add_row(&grid, "CPUs", values, UNIT_COUNT, arena);
    add_row_if_any(&grid, "Jobs that never started", figures->not_started, arena);
    add_row_if_any(&grid, "Jobs that were cut short", figures->cut_short, arena);
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t i = 0; i < study->trial_count; i++)
            values[i] = figures->overall.values[i][measure];
        add_row(&grid, measures[measure].title, values, measures[measure].unit, arena);
    }
    return grid;
}

struct grid group_grid(const struct study *study, const struct figures *figures,
                       enum grouping grouping, struct arena *arena)
{
    const struct group_list *list = &figures->by[grouping];
    size_t trials = study->trial_count;
    struct grid grid = { .rows = 1 + MIN(list->count, MOST_GROUPS_SHOWN) };
    const char **cell = grid.cells =
        ARENA_NEW(arena, const char *, grid.rows *(1 + MEASURE_COUNT * trials));
    for (size_t row = 0; row < grid.rows; row++) {
        const struct group_figures *group = row ? &list->groups[row - 1] : NULL;
        *cell++ = group ? group->name : groupings[grouping].heading;
        for (size_t m = 0; m < MEASURE_COUNT; m++) {
            for (size_t i = 0; measures[m].heading && i < trials; i++) {
                if (group)
                    *cell++ = value_text(group->values[i][m], measures[m].unit, arena);
                else if (trials > 1)
                    *cell++ =
                        arena_printf(arena, "%s %c", i ? "" : measures[m].heading, trial_letter(i));
                else
                    *cell++ = measures[m].heading;
            }
        }
    }
    grid.columns = (size_t)(cell - grid.cells) / grid.rows;
    if (list->count > MOST_GROUPS_SHOWN)
        grid.cells[0] =
            arena_printf(arena, "%s (%d of %zu)", grid.cells[0], MOST_GROUPS_SHOWN, list->count);
    return grid;
}

const char **obstacle_lines(const struct trial *trial, struct arena *arena)
{
    size_t count = trial->obstacles.count;
    const char **lines = ARENA_NEW(arena, const char *, MOST_OBSTACLES_SHOWN + 2);
    bool *is_shown = ARENA_NEW(arena, bool, count);
    for (size_t line = 0; line < MIN(count, MOST_OBSTACLES_SHOWN); line++) {
        size_t best = count;
        for (size_t i = 0; i < count; i++)
            if (!is_shown[i] && (best == count || trial->obstructed[i] > trial->obstructed[best]))
                best = i;
        is_shown[best] = true;
        lines[line] = arena_printf(arena, "%zu never started: %s", trial->obstructed[best],
                                   trial->obstacles.texts[best]);
    }
    if (count > MOST_OBSTACLES_SHOWN)
        lines[MOST_OBSTACLES_SHOWN] =
            arena_printf(arena, "--json has the other %zu reasons", count - MOST_OBSTACLES_SHOWN);
    return lines;
}
