#include "controller/store/batch.h"

#include "broker/runtime/clock.h"
#include "controller/store/contents.h"
#include "controller/store/jobs.h"
#include "controller/store/lineage.h"

#include <sys/param.h>
#include <uthash.h>

enum { ROOM_TO_GROW = 32 }; /* for a row that is written again */

struct row_name {
    uint64_t table, key;
};

struct row_write {
    struct row_name name;
    bool erased;
    char *record; /* in the arena */
    size_t size, capacity;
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
    HASH_CLEAR(hh, batch->rows);
    HASH_CLEAR(hh, batch->contents);
    free(batch->events);
    free(batch->replies);
    free((void *)batch->copies);
    free(batch->reign);
    buffer_release(&batch->encoding);
    arena_release(&batch->arena);
    *batch = (struct batch){ 0 };
}

/* The last write to a row is the only one that counts. */
static void put_row(struct batch *batch, enum table table, uint64_t key, const struct bytes *record)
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
    row->erased = !record;
    row->size = record ? record->size : 0;
    if (row->size > row->capacity) {
        row->capacity = MAX(row->size + ROOM_TO_GROW, 2 * row->capacity);
        row->record = arena_alloc(&batch->arena, row->capacity, 1);
        batch->size += row->capacity;
    }
    if (row->size)
        memcpy(row->record, record->data, row->size);
}

static struct bytes encode(struct batch *batch, const struct wire_type *type, const void *record)
{
    batch->encoding.size = 0;
    wire_encode(type, record, &batch->encoding);
    return buffer_bytes(&batch->encoding);
}

void batch_put(struct batch *batch, enum table table, uint64_t key, const void *record)
{
    if (record)
        batch_put_encoded(batch, table, key, encode(batch, table_types[table], record));
    else
        put_row(batch, table, key, NULL);
}

void batch_put_encoded(struct batch *batch, enum table table, uint64_t key, struct bytes record)
{
    put_row(batch, table, key, &record);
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
    struct bytes encoded = encode(batch, type, record);
    batch->size += sizeof(struct numbered_write) + encoded.size;
    return (struct numbered_write){ number, arena_bytes(&batch->arena, encoded) };
}

struct bytes batch_put_event(struct batch *batch, const struct event *event)
{
    APPEND(batch->events, batch->event_count,
           numbered(batch, (int64_t)event->sequence, &event_type, event));
    return batch->events[batch->event_count - 1].record;
}

void batch_put_reply(struct batch *batch, const struct stored_reply *reply)
{
    APPEND(batch->replies, batch->reply_count,
           numbered(batch, reply->expires_us, &stored_reply_type, reply));
}

typedef void write_visitor(void *context, const struct store_write *write);

static void visit_numbered(const struct numbered_write *writes, size_t count, enum write_kind kind,
                           write_visitor *visit, void *context)
{
    for (size_t i = 0; i < count; i++)
        visit(context, &(struct store_write){ .kind = kind,
                                              .key = (uint64_t)writes[i].number,
                                              .record = writes[i].record });
}

/* In the order in which they are written, here and on a standby. */
static void visit_writes(const struct batch *batch, write_visitor *visit, void *context)
{
    for (const struct content_write *write = batch->contents; write; write = write->hh.next)
        visit(context, &(struct store_write){ .kind = WRITE_KIND_CONTENT,
                                              .hash = write->hash,
                                              .record = write->content });
    for (const struct row_write *row = batch->rows; row; row = row->hh.next)
        visit(context,
              &(struct store_write){ .kind = row->erased ? WRITE_KIND_ERASE : WRITE_KIND_PUT,
                                     .table = (uint32_t)row->name.table,
                                     .key = row->name.key,
                                     .record = bytes_of(row->record, row->size) });
    visit_numbered(batch->events, batch->event_count, WRITE_KIND_EVENT, visit, context);
    visit_numbered(batch->replies, batch->reply_count, WRITE_KIND_REPLY, visit, context);
}

static void list_write(void *context, const struct store_write *write)
{
    struct shipped_commit *commit = context;
    struct store_write *writes = (struct store_write *)commit->writes;
    APPEND(writes, commit->writes_count, *write);
    commit->writes = writes;
}

void batch_encode(const struct batch *batch, struct shipped_commit header, struct buffer *out)
{
    visit_writes(batch, list_write, &header);
    wire_encode(&shipped_commit_type, &header, out);
    free((void *)header.writes);
}

const struct shipped_commit *batch_absorb(struct batch *batch, struct bytes encoded,
                                          struct position after, struct error *error)
{
    struct arena *arena = &batch->arena;
    struct shipped_commit *commit = ARENA_NEW(arena, struct shipped_commit, 1);
    if (wire_decode(&shipped_commit_type, arena_bytes(arena, encoded), arena, commit, error) < 0)
        return NULL;
    if (commit->position->commits != after.commits + 1 || commit->follows != after.stamp) {
        error_set(error, ERROR_CODE_INVALID, "a commit does not follow this store's last");
        return NULL;
    }
    for (size_t i = 0; i < commit->writes_count; i++) {
        if (commit->writes[i].table >= TABLE_COUNT) {
            error_set(error, ERROR_CODE_INVALID, "a commit is for a table of another release");
            return NULL;
        }
        batch->copied_to_purge += commit->writes[i].kind >= WRITE_KIND_EVENT;
    }
    APPEND(batch->copies, batch->copy_count, commit);
    batch->position = *commit->position;
    batch->now_us = commit->now_us;
    batch->steady_us = commit->steady_us;
    batch->size += encoded.size;
    return commit;
}

static void write_row(const struct store_write *row, struct database *database,
                      struct content_changes *contents)
{
    const struct table_statements *statements = &table_statements[row->table];
    bool erased = row->kind == WRITE_KIND_ERASE;
    if (row->table == TABLE_JOBS && erased)
        jobs_erase(database, row->key, contents);
    else if (row->table == TABLE_JOBS)
        jobs_put(database, row->key, row->record, contents);
    else if (erased)
        CHANGE(database, statements->erase, INTEGER(row->key));
    else if (row->table == TABLE_STEPS)
        jobs_put_step(database, row->key, row->record);
    else
        CHANGE(database, statements->put, INTEGER(row->key), BLOB(row->record));
}

/* Replies are keyed by their expiry, so that they need no index. Two with the same one are a
 * microsecond apart. */
static void write_reply(const struct store_write *reply, struct database *database)
{
    uint64_t key = reply->key;
    while (!database_has_failed(database) &&
           !CHANGE(database, "INSERT OR IGNORE INTO replies VALUES (?, ?)", INTEGER(key),
                   BLOB(reply->record)))
        key++;
}

static void write_event(const struct store_write *write, struct database *database)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct event event;
    uint32_t job =
        wire_decode(&event_type, write->record, &arena, &event, &error) ? 0 : event.job_id;
    CHANGE(database, "REPLACE INTO events VALUES (?, ?, ?)", INTEGER(write->key),
           BLOB(write->record), INTEGER(job));
}

struct destination {
    struct database *database;
    struct content_changes contents;
};

static void write_one(void *context, const struct store_write *write)
{
    struct destination *to = context;
    if (write->kind == WRITE_KIND_CONTENT)
        contents_add(&to->contents, write->hash, write->record);
    else if (write->kind == WRITE_KIND_EVENT)
        write_event(write, to->database);
    else if (write->kind == WRITE_KIND_REPLY)
        write_reply(write, to->database);
    else
        write_row(write, to->database, &to->contents);
}

void batch_write(const struct batch *batch, struct database *database, int64_t now)
{
    struct destination to = { .database = database };
    for (size_t i = 0; i < batch->copy_count; i++) {
        const struct shipped_commit *copy = batch->copies[i];
        for (size_t j = 0; j < copy->writes_count; j++)
            write_one(&to, &copy->writes[j]);
        contents_write(&to.contents, database, copy->now_us / MICROSECONDS_PER_SECOND);
    }
    visit_writes(batch, write_one, &to);
    contents_write(&to.contents, database, now);
    if (batch->position.stamp)
        lineage_put_position(database, batch->position);
    if (batch->reign)
        lineage_put_reign(database, batch->reign);
}
