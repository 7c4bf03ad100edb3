/* Which columns a user asked for, how wide, and what stands between them. */
#pragma once

#include "cli/columns/column.h"
#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum { MAX_COLUMN_WIDTH = 10000, MAX_LAYOUT_COLUMNS = 1024 };

struct slot {
    const struct column *column;
    uint32_t width; /* in characters; 0 is as wide as each value */
    bool right;
    const char *suffix; /* the user's own text, printed as it is */
};

/* A zeroed one has no columns. Its texts live in the arena that it was parsed with. */
struct layout {
    const char *prefix;
    struct slot *slots;
    size_t count;
    bool marks_cuts; /* a value that was cut short ends in + */
    struct buffer scratch, printable;
};

#define SCOPED_LAYOUT(name) OWNED(layout_release) struct layout name = { 0 }

void layout_release(struct layout *layout);

/* The three languages. Each adds to the layout. */
typedef int layout_parser(struct layout *layout, const struct column_table *table,
                          const char *format, struct arena *arena, struct error *error);
layout_parser layout_parse_letters; /* -o: "%.18i %j" or "%all" */
layout_parser layout_parse_names;   /* -O: "JobID:.8|,Name" or "all" */
layout_parser layout_parse_report;  /* sacct: "JobID%-20,State" or "all" */

/* Drops all padding, and puts the delimiter between the columns and perhaps after the last. */
void layout_delimit(struct layout *layout, const char *delimiter, bool after_last);

/* Each adds one line. */
void layout_add_headings(struct layout *layout, struct buffer *out);
void layout_add_rule(const struct layout *layout, struct buffer *out);
void layout_add_row(struct layout *layout, const void *row, struct buffer *out);
void layout_add_texts(struct layout *layout, const char *const *texts, struct buffer *out);
