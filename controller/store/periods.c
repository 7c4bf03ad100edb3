#include "controller/store/periods.h"

#define ROWS_AFTER(table) ("SELECT key, record FROM " table " WHERE key > ? ORDER BY key")

static const char *const statements[TABLE_COUNT] = {
    [TABLE_PERIODS] = ROWS_AFTER("periods"),
    [TABLE_OPEN_PERIODS] = ROWS_AFTER("open_periods"),
};

uint64_t periods_visit(struct database *database, enum table table, uint64_t after,
                       period_visitor *visit, void *context)
{
    SCOPED_QUERY(row, database, statements[table], INTEGER(after));
    while (query_next(&row)) {
        SCOPED_ARENA(arena);
        struct past_period period;
        uint64_t key = (uint64_t)query_integer(&row, 0);
        if (query_record(&row, 1, &past_period_type, &arena, &period) &&
            !visit(context, key, &period))
            return key;
    }
    return 0;
}
