/* Orders rows by columns, as in --sort=P,t,-p. */
#pragma once

#include "cli/columns/column.h"
#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum { MAX_SORT_KEYS = 16 };

struct sort_order {
    struct sort_key {
        const struct column *column;
        bool descending;
    } keys[MAX_SORT_KEYS];
    size_t count;
};

/* Each key is a column's name or letter, after an optional + or -. */
int sort_order_parse(const struct column_table *table, const char *text, struct sort_order *order,
                     struct error *error);

/* The positions of the rows in that order, in the arena. Rows that tie stay as they were. */
const size_t *sort_rows(const struct sort_order *order, const void *rows, size_t count,
                        size_t row_size, struct arena *arena);
