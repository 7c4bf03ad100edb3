#include "controller/store/contents.h"

#include "broker/keys/credential.h"

#include <uthash.h>

struct content_change {
    struct bytes hash, content;
    bool has_content;
    int64_t holders;
    UT_hash_handle hh;
};

static struct content_change *change_of(struct content_changes *changes, struct bytes hash)
{
    struct content_change *change;
    HASH_FIND(hh, changes->by_hash, hash.data, hash.size, change);
    if (!change) {
        change = ARENA_NEW(&changes->arena, struct content_change, 1);
        change->hash = arena_bytes(&changes->arena, hash);
        HASH_ADD_KEYPTR(hh, changes->by_hash, change->hash.data, hash.size, change);
    }
    return change;
}

void contents_add(struct content_changes *changes, struct bytes hash, struct bytes content)
{
    struct content_change *change = change_of(changes, hash);
    change->content = content;
    change->has_content = true;
}

void contents_hold(struct content_changes *changes, struct bytes hash, int more)
{
    if (hash.size > 0)
        change_of(changes, hash)->holders += more;
}

void contents_write(struct content_changes *changes, struct database *database, int64_t now)
{
    for (const struct content_change *change = changes->by_hash; change; change = change->hh.next) {
        bool is_stored = CHANGE(
            database, "UPDATE contents SET holders = holders + ?, last_held = ? WHERE hash = ?",
            INTEGER(change->holders), INTEGER(now), BLOB(change->hash));
        if (is_stored || !change->has_content)
            continue;
        CHANGE(database, "INSERT INTO bodies (bytes) VALUES (?)", BLOB(change->content));
        CHANGE(database, "INSERT INTO contents VALUES (?, last_insert_rowid(), ?, ?)",
               BLOB(change->hash), INTEGER(change->holders), INTEGER(now));
    }
    HASH_CLEAR(hh, changes->by_hash);
    arena_release(&changes->arena);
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
