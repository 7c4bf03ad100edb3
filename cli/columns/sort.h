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

/* Works out a row's keys. Their texts go into the arena, unless those of `above` are the same; that
 * is an earlier row's keys, or NULL. */
void sort_keys_of(const struct sort_order *order, const void *row, const struct cell *above,
                  struct buffer *scratch, struct arena *arena, struct cell *keys);
/* Like sort_rows, for the keys of each row. */
const size_t *sort_by_keys(const struct sort_order *order, const struct cell *const *keys,
                           size_t count, struct arena *arena);

/* The positions of the rows in that order, in the arena. Rows that tie stay as they were. */
const size_t *sort_rows(const struct sort_order *order, const void *rows, size_t count,
                        size_t row_size, struct arena *arena);
