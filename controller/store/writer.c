#include "controller/store/writer.h"

#include "broker/runtime/clock.h"
#include "controller/store/contents.h"

enum {
    PURGE_ROWS = 1000,      /* beyond what has been added, so that a backlog shrinks */
    PURGE_CONTENTS = 100,   /* likewise; each may be megabytes */
    LONG_LOG_PAGES = 32768, /* beyond this, a checkpoint waits a moment for readers */
};

static int on_log_written(void *context, sqlite3 *handle, const char *name, int pages)
{
    ((struct writer *)context)->log_pages = pages;
    return SQLITE_OK;
}

void writer_init(struct writer *writer, struct database *database, struct retention retention)
{
    *writer = (struct writer){ .database = database, .retention = retention };
    sqlite3_wal_hook(database_handle(database), on_log_written, writer);
}

static void purge_some(struct writer *writer, const struct batch *batch)
{
    struct database *database = writer->database;
    int64_t limit = (int64_t)writer->added + PURGE_ROWS;
    int64_t events = CHANGE(database,
                            "DELETE FROM events WHERE sequence <="
                            " min((SELECT max(sequence) FROM events) - ?,"
                            "     (SELECT min(sequence) FROM events) + ? - 1)",
                            INTEGER(writer->retention.events), INTEGER(limit));
    int64_t replies = CHANGE(database,
                             "DELETE FROM replies WHERE expires_us IN"
                             " (SELECT expires_us FROM replies WHERE expires_us < ? LIMIT ?)",
                             INTEGER(batch->steady_us), INTEGER(limit));
    bool more_contents = contents_purge(
        database, batch->now_us / MICROSECONDS_PER_SECOND - writer->retention.environment_seconds,
        (int64_t)writer->added + PURGE_CONTENTS);
    writer->more_to_purge = events == limit || replies == limit || more_contents;
    writer->added = 0;
}

int writer_commit(struct writer *writer, const struct batch *batch, bool purge, struct error *error)
{
    writer->added += batch->event_count + batch->reply_count + batch->copied_to_purge;
    database_begin(writer->database);
    batch_write(batch, writer->database, batch->now_us / MICROSECONDS_PER_SECOND);
    if (purge || writer->added >= PURGE_ROWS)
        purge_some(writer, batch);
    return database_end(writer->database, error);
}

/* A checkpoint that fails loses nothing: the log stays, and the commits report a bad disk. */
static void checkpoint(struct database *database, int mode)
{
    sqlite3_wal_checkpoint_v2(database_handle(database), "main", mode, NULL, NULL);
}

void checkpoint_most(struct database *database)
{
    /* A connection learns of the log by reading. */
    struct error ignored;
    database_integer(database, "PRAGMA user_version");
    database_check(database, &ignored);
    checkpoint(database, SQLITE_CHECKPOINT_PASSIVE);

    /* SQLite syncs the file only when it has caught up, which would leave that to the writer. The
     * writer has a descriptor of its own, so an error that we meet here is reported there too. */
    sqlite3_file *file = NULL;
    sqlite3_file_control(database_handle(database), "main", SQLITE_FCNTL_FILE_POINTER,
                         (void *)&file);
    if (file && file->pMethods)
        file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
}

void checkpoint_rest(struct writer *writer)
{
    checkpoint(writer->database, writer->log_pages > LONG_LOG_PAGES ? SQLITE_CHECKPOINT_RESTART
                                                                    : SQLITE_CHECKPOINT_PASSIVE);
}

void checkpoint_and_shrink(struct writer *writer)
{
    checkpoint(writer->database, SQLITE_CHECKPOINT_TRUNCATE);
}
