#include "controller/store/database.h"

#include "controller/store/gathering_vfs.h"

enum { BUSY_PATIENCE_MS = 200 };

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

struct database {
    sqlite3 *handle;
    char *path;
    struct prepared *prepared;
    size_t prepared_count;
    bool failed;
    struct error failure;
};

void database_damaged(struct database *database, const char *what)
{
    if (database->failed)
        return;
    database->failed = true;
    error_set(&database->failure, ERROR_CODE_SYSTEM, "%s is damaged (%s); " DAMAGE_ADVICE,
              database->path, what);
}

static bool succeeded(struct database *database, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    const char *cause = sqlite3_errmsg(database->handle);
    /* Our statements are constants, so a plain error means that a table is not as it was made. */
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR)
        database_damaged(database, cause);
    if (database->failed)
        return false;
    database->failed = true;
    bool from_system = result == SQLITE_IOERR || result == SQLITE_CANTOPEN;
    int number = from_system ? sqlite3_system_errno(database->handle) : 0;
    error_set(&database->failure, ERROR_CODE_SYSTEM, "%s: %s%s%s", database->path, cause,
              number ? ": " : "", number ? strerrordesc_np(number) : "");
    return false;
}

bool database_has_failed(const struct database *database)
{
    return database->failed;
}

int database_check(struct database *database, struct error *error)
{
    if (!database->failed)
        return 0;
    database->failed = false;
    *error = database->failure;
    return -1;
}

struct database *database_open(const char *path, bool writable, struct error *error)
{
    struct database *database = xcalloc(1, sizeof *database);
    database->path = xstrdup(path);
    int flags = SQLITE_OPEN_NOMUTEX | (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    if (succeeded(database, sqlite3_open_v2(path, &database->handle, flags, gathering_vfs()))) {
        sqlite3_busy_timeout(database->handle, BUSY_PATIENCE_MS);
        /* A file that we refuse must stay as it was found. */
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    database_script(database, "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
                              "PRAGMA trusted_schema = OFF; PRAGMA secure_delete = FAST");
    if (database_check(database, error) < 0)
        database_close(&database);
    return database;
}

void database_close(struct database **pointer)
{
    struct database *database = *pointer;
    if (!database)
        return;
    for (size_t i = 0; i < database->prepared_count; i++)
        sqlite3_finalize(database->prepared[i].statement);
    sqlite3_close(database->handle);
    free(database->prepared);
    free(database->path);
    free(database);
    *pointer = NULL;
}

sqlite3 *database_handle(const struct database *database)
{
    return database->handle;
}

void database_script(struct database *database, const char *statements)
{
    if (!database->failed)
        succeeded(database, sqlite3_exec(database->handle, statements, NULL, NULL, NULL));
}

void database_copy(struct database *from, struct database *to)
{
    if (to->failed)
        return;
    sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", from->handle, "main");
    if (!backup) {
        succeeded(to, sqlite3_errcode(to->handle));
        return;
    }
    int result = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    succeeded(to, result);
}

void database_begin(struct database *database)
{
    database_change(database, "BEGIN", NULL, 0);
}

int database_end(struct database *database, struct error *error)
{
    database_change(database, "COMMIT", NULL, 0);
    if (!sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    return database_check(database, error);
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    for (size_t i = 0; i < database->prepared_count; i++) {
        if (database->prepared[i].sql == sql)
            return database->prepared[i].statement;
    }
    sqlite3_stmt *statement = NULL;
    if (succeeded(database, sqlite3_prepare_v3(database->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                               &statement, NULL)))
        APPEND(database->prepared, database->prepared_count, (struct prepared){ sql, statement });
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
    /* SQLite would take a null pointer for NULL, not for nothing. */
    const char *data = value->bytes.size ? (const char *)value->bytes.data : "";
    if (value->kind == SQL_INTEGER)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->kind == SQL_BLOB)
        return sqlite3_bind_blob64(statement, place, data, value->bytes.size, SQLITE_STATIC);
    return sqlite3_bind_text(statement, place, data, (int)value->bytes.size, SQLITE_STATIC);
}

struct query query_begin(struct database *database, const char *sql, const struct sql_value *values,
                         size_t count)
{
    struct query query = { database, database->failed ? NULL : prepare(database, sql) };
    for (size_t i = 0; i < count && !database->failed; i++)
        succeeded(database, bind_value(query.statement, (int)i + 1, &values[i]));
    return query;
}

void query_end(struct query *query)
{
    sqlite3_reset(query->statement);
}

bool query_next(struct query *query)
{
    if (query->database->failed)
        return false;
    int result = sqlite3_step(query->statement);
    return succeeded(query->database, result) && result == SQLITE_ROW;
}

int64_t query_integer(const struct query *query, int column)
{
    return sqlite3_column_int64(query->statement, column);
}

struct bytes query_bytes(const struct query *query, int column)
{
    const void *data = sqlite3_column_blob(query->statement, column);
    return bytes_of(data, (size_t)sqlite3_column_bytes(query->statement, column));
}

bool query_record(const struct query *query, int column, const struct wire_type *type,
                  struct arena *arena, void *out)
{
    struct error error;
    if (wire_decode_own(type, query_bytes(query, column), arena, out, &error) == 0)
        return true;
    database_damaged(query->database, error.message);
    return false;
}

int64_t database_change(struct database *database, const char *sql, const struct sql_value *values,
                        size_t count)
{
    OWNED(query_end) struct query query = query_begin(database, sql, values, count);
    query_next(&query);
    return database->failed ? 0 : sqlite3_changes(database->handle);
}

int64_t database_integer(struct database *database, const char *sql)
{
    OWNED(query_end) struct query query = query_begin(database, sql, NULL, 0);
    return query_next(&query) ? query_integer(&query, 0) : 0;
}
