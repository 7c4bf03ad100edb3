/* One connection to SQLite, for one thread at a time. Its first failure sticks: every later
 * statement does nothing, so a run of them needs one check, at the end. */
#pragma once

#include "schemas/wire/wire.h"

#include <sqlite3.h>

#define DAMAGE_ADVICE                                                                              \
    "put a backup in its place with sluice restore, or move its folder away: the controller then " \
    "copies the other's store, or if it is alone starts without jobs, accounts and history"

struct database;

/* The file must exist. */
struct database *database_open(const char *path, bool writable, struct error *error);
void database_close(struct database **database);
sqlite3 *database_handle(const struct database *database);

bool database_has_failed(const struct database *database);
/* Reports the first failure since the last check, and forgets it. */
int database_check(struct database *database, struct error *error);
/* Fails the connection, for something that SQLite holds and that cannot be right. */
void database_damaged(struct database *database, const char *what);

void database_script(struct database *database, const char *statements);
/* Replaces all of `to`, in one transaction, with all of `from`. A failure is that of `to`. */
void database_copy(struct database *from, struct database *to);
void database_begin(struct database *database);
/* Commits, or after a failure rolls back; then checks. */
int database_end(struct database *database, struct error *error);

struct sql_value {
    enum { SQL_INTEGER, SQL_BLOB, SQL_TEXT } kind;
    int64_t integer;
    struct bytes bytes; /* borrowed until the query ends */
};

#define INTEGER(value) ((struct sql_value){ SQL_INTEGER, .integer = (int64_t)(value) })
#define BLOB(value) ((struct sql_value){ SQL_BLOB, .bytes = (value) })
#define TEXT(value) ((struct sql_value){ SQL_TEXT, .bytes = bytes_of_text(value) })
#define SQL_VALUES(...)                        \
    (const struct sql_value[]){ __VA_ARGS__ }, \
        sizeof((const struct sql_value[]){ __VA_ARGS__ }) / sizeof(struct sql_value)

struct query {
    struct database *database;
    sqlite3_stmt *statement;
};

/* `sql` is a constant, which is prepared once; so two queries of the same one must not overlap. */
struct query query_begin(struct database *database, const char *sql, const struct sql_value *values,
                         size_t count);
void query_end(struct query *query);
#define SCOPED_QUERY(name, database, sql, ...) \
    OWNED(query_end) struct query name = query_begin(database, sql, SQL_VALUES(__VA_ARGS__))

/* Moves to the next row. What its columns hold is borrowed until then. */
bool query_next(struct query *query);
int64_t query_integer(const struct query *query, int column);
struct bytes query_bytes(const struct query *query, int column);
/* Decodes a column. One that does not decode is damage. */
bool query_record(const struct query *query, int column, const struct wire_type *type,
                  struct arena *arena, void *out);

/* Runs a statement that changes rows, and tells how many. */
int64_t database_change(struct database *database, const char *sql, const struct sql_value *values,
                        size_t count);
#define CHANGE(database, sql, ...) database_change(database, sql, SQL_VALUES(__VA_ARGS__))

/* The first column of the first row, or zero. */
int64_t database_integer(struct database *database, const char *sql);
