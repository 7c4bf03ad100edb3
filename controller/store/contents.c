#include "controller/store/contents.h"

#include "broker/keys/credential.h"

static bool is_stored(struct database *database, struct bytes hash)
{
    SCOPED_QUERY(row, database, "SELECT 1 FROM contents WHERE hash = ?", BLOB(hash));
    return query_next(&row);
}

void contents_add(struct database *database, struct bytes hash, struct bytes content, int64_t now)
{
    if (is_stored(database, hash))
        return;
    CHANGE(database, "INSERT INTO bodies (bytes) VALUES (?)", BLOB(content));
    CHANGE(database, "INSERT INTO contents VALUES (?, last_insert_rowid(), 0, ?)", BLOB(hash),
           INTEGER(now));
}

void contents_hold(struct database *database, struct bytes hash, int change, int64_t now)
{
    if (hash.size > 0)
        CHANGE(database, "UPDATE contents SET holders = holders + ?, last_held = ? WHERE hash = ?",
               INTEGER(change), INTEGER(now), BLOB(hash));
}

#define OLDEST_UNHELD(column)                                                       \
    "(SELECT " column " FROM contents INDEXED BY unheld_contents WHERE holders = 0" \
    " AND last_held < ? ORDER BY last_held, hash LIMIT ?)"

bool contents_purge(struct database *database, int64_t unheld_since, int64_t limit)
{
    CHANGE(database, "DELETE FROM bodies WHERE key IN " OLDEST_UNHELD("body"),
           INTEGER(unheld_since), INTEGER(limit));
    return CHANGE(database, "DELETE FROM contents WHERE hash IN " OLDEST_UNHELD("hash"),
                  INTEGER(unheld_since), INTEGER(limit)) == limit;
}

int contents_read(struct database *database, struct bytes hash, struct buffer *out,
                  struct error *error)
{
    if (hash.size == 0)
        return 0;
    SCOPED_QUERY(row, database,
                 "SELECT bytes FROM contents JOIN bodies ON key = body WHERE hash = ?", BLOB(hash));
    if (query_next(&row) && hash_matches(hash, query_bytes(&row, 0))) {
        struct bytes content = query_bytes(&row, 0);
        buffer_add(out, content.data, content.size);
    } else {
        database_damaged(database, "a job's script or environment is missing or altered");
    }
    return database_check(database, error);
}
