#include "controller/store/restore.h"

#include "controller/store/jobs.h"
#include "controller/store/lineage.h"

#include <sys/stat.h>

static void restore_row(const struct restorer *restorer, enum table table, const struct query *row)
{
    SCOPED_ARENA(arena);
    void *record = arena_alloc(&arena, 1, table_types[table]->size);
    if (!query_record(row, 1, table_types[table], &arena, record))
        return;
    if (table == TABLE_JOBS && restorer->job)
        restorer->job(restorer->context, record, query_bytes(row, 1));
    else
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
    if (table == TABLE_PERIODS || (restorer->passes_over && restorer->passes_over(table)))
        return;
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
    OWNED(query_end)
    struct query row = query_begin(database, "SELECT record FROM replies", NULL, 0);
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
    if (!restorer->rows_only)
        restore_replies(database, restorer);
    if (restorer->position)
        *restorer->position = lineage_position(database);
    *newest_event = (uint64_t)database_integer(database, "SELECT max(sequence) FROM events");
    return database_end(database, error);
}

int restore_settings(const char *folder, struct settings_version **out, struct error *error)
{
    FREED char *path = xasprintf("%s/" STORE_FILE, folder);
    struct stat status;
    *out = NULL;
    if (stat(path, &status) < 0 || status.st_size == 0)
        return 0;
    OWNED(database_close) struct database *database = database_open(path, false, error);
    if (!database)
        return -1;
    SCOPED_ARENA(arena);
    struct settings_version version;
    OWNED(query_end)
    struct query row = query_begin(database, table_statements[TABLE_SETTINGS].restore, NULL, 0);
    if (query_next(&row) && query_record(&row, 1, &settings_version_type, &arena, &version) &&
        version.files_count)
        *out = wire_clone(&settings_version_type, &version);
    return database_check(database, error);
}
