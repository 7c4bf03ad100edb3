#include "controller/store/batch.h"

#include "controller/store/contents.h"
#include "controller/store/jobs.h"

#include <uthash.h>

struct row_name {
    uint64_t table, key;
};

struct row_write {
    struct row_name name;
    bool erased;
    struct buffer record;
    UT_hash_handle hh;
};

struct content_write {
    struct bytes hash, content;
    UT_hash_handle hh;
};

struct numbered_write {
    int64_t number;
    struct bytes record;
};

void batch_release(struct batch *batch)
{
    for (struct row_write *row = batch->rows; row; row = row->hh.next)
        buffer_release(&row->record);
    HASH_CLEAR(hh, batch->rows);
    HASH_CLEAR(hh, batch->contents);
    free(batch->events);
    free(batch->replies);
    arena_release(&batch->arena);
    *batch = (struct batch){ 0 };
}

void batch_put(struct batch *batch, enum table table, uint64_t key, const void *record)
{
    struct row_name name;
    memset(&name, 0, sizeof name); /* it is hashed as bytes */
    name.table = table;
    name.key = key;
    struct row_write *row;
    HASH_FIND(hh, batch->rows, &name, sizeof name, row);
    if (!row) {
        row = ARENA_NEW(&batch->arena, struct row_write, 1);
        row->name = name;
        HASH_ADD(hh, batch->rows, name, sizeof name, row);
        batch->size += sizeof *row;
    }
    batch->size -= row->record.capacity;
    row->record.size = 0;
    row->erased = !record;
    if (record)
        wire_encode(table_types[table], record, &row->record);
    batch->size += row->record.capacity;
}

void batch_put_content(struct batch *batch, struct bytes hash, struct bytes content)
{
    struct content_write *write;
    HASH_FIND(hh, batch->contents, hash.data, hash.size, write);
    if (write)
        return;
    write = ARENA_NEW(&batch->arena, struct content_write, 1);
    write->hash = arena_bytes(&batch->arena, hash);
    write->content = arena_bytes(&batch->arena, content);
    HASH_ADD_KEYPTR(hh, batch->contents, write->hash.data, write->hash.size, write);
    batch->size += sizeof *write + content.size;
}

static struct numbered_write numbered(struct batch *batch, int64_t number,
                                      const struct wire_type *type, const void *record)
{
    SCOPED_BUFFER(encoded);
    wire_encode(type, record, &encoded);
    batch->size += sizeof(struct numbered_write) + encoded.size;
    return (struct numbered_write){ number, arena_bytes(&batch->arena, buffer_bytes(&encoded)) };
}

void batch_put_event(struct batch *batch, const struct event *event)
{
    APPEND(batch->events, batch->event_count,
           numbered(batch, (int64_t)event->sequence, &event_type, event));
}

void batch_put_reply(struct batch *batch, const struct stored_reply *reply)
{
    APPEND(batch->replies, batch->reply_count,
           numbered(batch, reply->expires_us, &stored_reply_type, reply));
}

static void write_row(const struct row_write *row, struct database *database, int64_t now)
{
    const struct table_statements *statements = &table_statements[row->name.table];
    struct bytes record = buffer_bytes(&row->record);
    uint64_t key = row->name.key;
    if (row->name.table == TABLE_JOBS && row->erased)
        jobs_erase(database, key, now);
    else if (row->name.table == TABLE_JOBS)
        jobs_put(database, key, record, now);
    else if (row->erased)
        CHANGE(database, statements->erase, INTEGER(key));
    else if (row->name.table == TABLE_STEPS)
        jobs_put_step(database, key, record);
    else
        CHANGE(database, statements->put, INTEGER(key), BLOB(record));
}

/* Replies are keyed by their expiry, so that they need no index. Two with the same one are a
 * microsecond apart. */
static void write_reply(const struct numbered_write *reply, struct database *database)
{
    int64_t key = reply->number;
    while (!database_has_failed(database) &&
           !CHANGE(database, "INSERT OR IGNORE INTO replies VALUES (?, ?)", INTEGER(key),
                   BLOB(reply->record)))
        key++;
}

void batch_write(const struct batch *batch, struct database *database, int64_t now)
{
    for (const struct content_write *write = batch->contents; write; write = write->hh.next)
        contents_add(database, write->hash, write->content, now);
    for (const struct row_write *row = batch->rows; row; row = row->hh.next)
        write_row(row, database, now);
    for (size_t i = 0; i < batch->event_count; i++)
        CHANGE(database, "REPLACE INTO events VALUES (?, ?)", INTEGER(batch->events[i].number),
               BLOB(batch->events[i].record));
    for (size_t i = 0; i < batch->reply_count; i++)
        write_reply(&batch->replies[i], database);
}
