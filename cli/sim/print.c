#include "cli/sim/print.h"

#include "cli/columns/cell.h"
#include "cli/sim/tables.h"
#include "schemas/base/text.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

static const char *printable(const char *text, struct arena *arena)
{
    SCOPED_BUFFER(safe);
    text_add_printable(&safe, text);
    return arena_strdup(arena, buffer_text(&safe));
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void print_grid(struct grid grid, struct arena *arena)
{
    int *widths = ARENA_NEW(arena, int, grid.columns);
    for (size_t i = 0; i < grid.rows * grid.columns; i++) {
        grid.cells[i] = printable(grid.cells[i], arena);
        widths[i % grid.columns] = MAX(widths[i % grid.columns], width_of(grid.cells[i]));
    }
    putchar('\n');
    for (size_t row = 0; row < grid.rows; row++) {
        const char **cells = grid.cells + row * grid.columns;
        fputs(cells[0], stdout);
        int gap = widths[0] - width_of(cells[0]);
        for (size_t i = 1; i < grid.columns; i++) {
            gap += 2 + widths[i];
            if (*cells[i])
                gap -= printf("%*s", gap, cells[i]);
        }
        putchar('\n');
    }
}

void print_tables(const struct study *study, const struct figures *figures)
{
    SCOPED_ARENA(arena);
    printf("%s: %s\n", printable(study->workload.name, &arena),
           workload_summary(study, figures, &arena));
    for (size_t i = 0; i < study->trial_count; i++) {
        printf("%c: %s\n", trial_letter(i), printable(study->trials[i].name, &arena));
        for (const char **line = obstacle_lines(&study->trials[i], &arena); *line; line++)
            printf("   %s\n", printable(*line, &arena));
    }
    print_grid(overall_grid(study, figures, &arena), &arena);
    for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
        print_grid(group_grid(study, figures, grouping, &arena), &arena);
}

/* A mean over no jobs is null. */
static json_t *group_json(const char *name, const double *values)
{
    json_t *object = json_pack("{so}", "name", json_text(name));
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        json_t *value = json_null();
        if (measures[i].unit == UNIT_COUNT)
            value = json_integer(llround(values[i]));
        else if (values[MEASURE_JOBS] || measures[i].unit == UNIT_SHARE)
            value = json_real(values[i]);
        json_object_set_new(object, measures[i].key, value);
    }
    return object;
}

static json_t *trial_json(const struct study *study, const struct figures *figures, size_t index)
{
    const struct trial *trial = &study->trials[index];
    json_t *object = group_json(trial->name, figures->overall.values[index]);
    json_t *obstacles = json_array();
    for (size_t i = 0; i < trial->obstacles.count; i++)
        json_array_append_new(obstacles,
                              json_pack("{soso}", "reason", json_text(trial->obstacles.texts[i]),
                                        "jobs", json_count(trial->obstructed[i])));
    json_object_set_new(object, "cpus", json_count(figures->cpus[index]));
    json_object_set_new(object, "first_arrival", json_integer(figures->since));
    json_object_set_new(object, "last_end", json_integer(figures->until[index]));
    json_object_set_new(object, "cut_short", json_count(figures->cut_short[index]));
    json_object_set_new(object, "never_started", json_count(figures->not_started[index]));
    json_object_set_new(object, "obstacles", obstacles);
    for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        const struct group_list *list = &figures->by[grouping];
        json_t *groups = json_array();
        for (size_t i = 0; i < list->count; i++)
            json_array_append_new(groups,
                                  group_json(list->groups[i].name, list->groups[i].values[index]));
        json_object_set_new(object, groupings[grouping].key, groups);
    }
    return object;
}

static json_t *comparison_json(const struct study *study, const struct figures *figures)
{
    json_t *trials = json_array();
    for (size_t i = 0; i < study->trial_count; i++)
        json_array_append_new(trials, trial_json(study, figures, i));
    return json_pack("{so}", "configurations", trials);
}

void print_document(const struct study *study, const struct figures *figures)
{
    json_t *document =
        study->trial_count == 1 ? trial_json(study, figures, 0) : comparison_json(study, figures);
    json_t *omitted = json_object();
    for (size_t i = 0; i < OMISSION_COUNT; i++)
        json_object_set_new(omitted, omissions[i].key, json_count(study->workload.omitted[i]));
    json_object_set_new(document, "left_out", omitted);
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(document);
}
