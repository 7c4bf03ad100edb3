/* The three languages of column formats, and sort keys, on every table. */
#include "cli/columns/layout.h"
#include "cli/columns/sort.h"
#include "cli/status/history.h"
#include "cli/status/node_groups.h"
#include "cli/status/queue_rows.h"
#include "tests/fuzz/fuzz.h"

static void print(const struct column_table *table, const void *row, const char *format,
                  struct arena *arena)
{
    layout_parser *const parsers[] = { layout_parse_letters, layout_parse_names,
                                       layout_parse_report };
    struct error error = { 0 };
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        OWNED(layout_release) struct layout layout = { 0 };
        SCOPED_BUFFER(lines);
        if (!accepted(parsers[i](&layout, table, format, arena, &error), &error))
            continue;
        layout_add_headings(&layout, &lines);
        layout_add_rule(&layout, &lines);
        layout_add_row(&layout, row, &lines);
        /* A job's name never reaches a terminal with its control characters. */
        assert(strchr(format, '\033') || !strchr(buffer_text(&lines), '\033'));
    }
    struct sort_order order = { 0 };
    accepted(sort_order_parse(table, format, &order, &error), &error);
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    static const struct job_view view = { .cluster = "c", .now = 5000, .index_limit = 16 };
    static const struct job_spec spec = { .name = "\033[2J\xc3\xa9t\xc3", .comment = "\033" };
    static const struct job job = { .id = 7, .spec = &spec };
    static const struct step step = { .name = "\033]0;" };
    struct job_row job_row = job_row_of(&view, &job), step_row = step_row_of(&view, &job, &step);
    struct node_group nodes = { .partition = &(struct partition){ .name = "p" } };
    print(&queue_columns, &job_row, text, arena);
    print(&step_columns, &step_row, text, arena);
    print(&history_columns, &job_row, text, arena);
    print(&sinfo_columns, &nodes, text, arena);
}
