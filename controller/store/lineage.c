#include "controller/store/lineage.h"

#include "broker/runtime/clock.h"

#include <sys/param.h>

enum { KEY_POSITION, KEY_REIGN };
enum { FEWEST_EPOCHS_SKIPPED = 1000 }; /* in case the clock is wrong */

static void *read_row(struct database *database, int key, const struct wire_type *type)
{
    SCOPED_ARENA(arena);
    SCOPED_QUERY(row, database, "SELECT record FROM lineage WHERE key = ?", INTEGER(key));
    void *record = arena_alloc(&arena, 1, type->size);
    if (query_next(&row) && query_record(&row, 0, type, &arena, record))
        return wire_clone(type, record);
    return xcalloc(1, type->size);
}

static void put_row(struct database *database, int key, const struct wire_type *type,
                    const void *record)
{
    SCOPED_BUFFER(encoded);
    wire_encode(type, record, &encoded);
    CHANGE(database, "REPLACE INTO lineage VALUES (?, ?)", INTEGER(key),
           BLOB(buffer_bytes(&encoded)));
}

struct position lineage_position(struct database *database)
{
    FREED struct position *position = read_row(database, KEY_POSITION, &position_type);
    return *position;
}

struct reign *lineage_reign(struct database *database)
{
    return read_row(database, KEY_REIGN, &reign_type);
}

void lineage_put_position(struct database *database, struct position position)
{
    put_row(database, KEY_POSITION, &position_type, &position);
}

void lineage_put_reign(struct database *database, const struct reign *reign)
{
    put_row(database, KEY_REIGN, &reign_type, reign);
}

uint64_t epoch_far_ahead(uint64_t known)
{
    return MAX(known + FEWEST_EPOCHS_SKIPPED, (uint64_t)clock_wall_us() / 1000);
}
