#include "controller/store/restore.h"

#include "controller/store/jobs.h"

static void restore_row(const struct restorer *restorer, enum table table, const struct query *row)
{
    SCOPED_ARENA(arena);
    void *record = arena_alloc(&arena, 1, table_types[table]->size);
    if (query_record(row, 1, table_types[table], &arena, record))
        restorer->row(restorer->context, table, (uint64_t)query_integer(row, 0), record);
}

static bool restore_job(void *restorer, const struct query *row)
{
    restore_row(restorer, TABLE_JOBS, row);
    return true;
}

static void restore_table(struct database *database, const struct restorer *restorer,
                          enum table table)
{
    if (table == TABLE_JOBS) {
        jobs_visit_open_since(database, restorer->ended_since, 0, restore_job, (void *)restorer);
        return;
    }
    OWNED(query_end)
    struct query row = query_begin(database, table_statements[table].restore, NULL, 0);
    while (query_next(&row))
        restore_row(restorer, table, &row);
}

static void restore_replies(struct database *database, const struct restorer *restorer)
{
    SCOPED_QUERY(row, database, "SELECT record FROM replies WHERE expires_us >= ?",
                 INTEGER(restorer->now_us));
    while (query_next(&row)) {
        SCOPED_ARENA(arena);
        struct stored_reply reply;
        if (query_record(&row, 0, &stored_reply_type, &arena, &reply))
            restorer->reply(restorer->context, &reply);
    }
}

int restore(struct database *database, const struct restorer *restorer, uint64_t *newest_event,
            struct error *error)
{
    database_begin(database);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        restore_table(database, restorer, table);
    restore_replies(database, restorer);
    *newest_event = (uint64_t)database_integer(database, "SELECT max(sequence) FROM events");
    return database_end(database, error);
}
