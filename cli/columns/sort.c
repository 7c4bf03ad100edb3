#include "cli/columns/sort.h"

#include "schemas/base/text.h"

int sort_order_parse(const struct column_table *table, const char *text, struct sort_order *order,
                     struct error *error)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **words = text_split(&arena, text, ',', &count);
    if (count > MAX_SORT_KEYS)
        return fail(error, ERROR_CODE_INVALID, "Invalid sort specification: more than %d keys",
                    MAX_SORT_KEYS);
    for (size_t i = 0; i < count; i++) {
        const char *key = words[i] + strspn(words[i], "+-%");
        const struct column *column =
            strlen(key) == 1 ? column_by_letter(table, *key) : column_by_name(table, key);
        if (!column)
            return fail(error, ERROR_CODE_INVALID,
                        "Invalid sort specification: %s; name a field or its letter, as "
                        "--helpformat lists them",
                        words[i]);
        order->keys[i] = (struct sort_key){ column, *words[i] == '-' };
    }
    order->count = count;
    return 0;
}

struct sorting {
    const struct sort_order *order;
    struct cell *cells; /* by row, then by key: each is worked out once */
};

static int compare_positions(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right, keys = sorting->order->count;
    for (size_t i = 0; i < keys; i++) {
        const struct sort_key *key = &sorting->order->keys[i];
        int difference = key->column->type->compare(&sorting->cells[a * keys + i],
                                                    &sorting->cells[b * keys + i]);
        if (difference)
            return (difference > 0) != key->descending ? 1 : -1;
    }
    return (a > b) - (a < b);
}

const size_t *sort_rows(const struct sort_order *order, const void *rows, size_t count,
                        size_t row_size, struct arena *arena)
{
    SCOPED_ARENA(keys);
    SCOPED_BUFFER(scratch);
    struct sorting sorting = { order, ARENA_NEW(&keys, struct cell, count * order->count + 1) };
    size_t *positions = ARENA_NEW(arena, size_t, count + 1);
    struct cell *cell = sorting.cells;
    for (size_t row = 0; row < count; row++) {
        positions[row] = row;
        for (size_t i = 0; i < order->count; i++, cell++) {
            *cell =
                column_cell(order->keys[i].column, (const char *)rows + row * row_size, &scratch);
            /* Rows often have the text of the one before, which is then compared in the cache. */
            const struct cell *above = row ? cell - order->count : NULL;
            if (above && above->text && cell->text && text_equal(above->text, cell->text))
                cell->text = above->text;
            else if (cell->text == scratch.data)
                cell->text = arena_strdup(&keys, cell->text);
        }
    }
    qsort_r(positions, count, sizeof *positions, compare_positions, &sorting);
    return positions;
}
