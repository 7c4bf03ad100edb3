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

void sort_keys_of(const struct sort_order *order, const void *row, const struct cell *above,
                  struct buffer *scratch, struct arena *arena, struct cell *keys)
{
    for (size_t i = 0; i < order->count; i++) {
        keys[i] = column_cell(order->keys[i].column, row, scratch);
        bool is_repeated =
            above && above[i].text && keys[i].text && text_equal(above[i].text, keys[i].text);
        keys[i].text = is_repeated ? above[i].text : arena_strdup(arena, keys[i].text);
    }
}

struct sorting {
    const struct sort_order *order;
    const struct cell *const *keys;
};

static int compare_positions(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    for (size_t i = 0; i < sorting->order->count; i++) {
        const struct sort_key *key = &sorting->order->keys[i];
        const struct cell *first = &sorting->keys[a][i], *second = &sorting->keys[b][i];
        if (first->text == second->text && first->number == second->number &&
            first->set == second->set)
            continue;
        int difference = key->column->type->compare(first, second);
        if (difference)
            return (difference > 0) != key->descending ? 1 : -1;
    }
    return (a > b) - (a < b);
}

const size_t *sort_by_keys(const struct sort_order *order, const struct cell *const *keys,
                           size_t count, struct arena *arena)
{
    size_t *positions = ARENA_NEW(arena, size_t, count + 1);
    for (size_t i = 0; i < count; i++)
        positions[i] = i;
    qsort_r(positions, count, sizeof *positions, compare_positions,
            &(struct sorting){ order, keys });
    return positions;
}

const size_t *sort_rows(const struct sort_order *order, const void *rows, size_t count,
                        size_t row_size, struct arena *arena)
{
    SCOPED_ARENA(own);
    SCOPED_BUFFER(scratch);
    struct cell *cells = ARENA_NEW(&own, struct cell, count * order->count + 1);
    const struct cell **keys = ARENA_NEW(&own, const struct cell *, count + 1);
    for (size_t i = 0; i < count; i++, cells += order->count) {
        sort_keys_of(order, (const char *)rows + i * row_size, i ? keys[i - 1] : NULL, &scratch,
                     &own, cells);
        keys[i] = cells;
    }
    return sort_by_keys(order, keys, count, arena);
}
