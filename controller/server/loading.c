/* Filling a core from the store: at a start, for new settings, and commit by commit on a standby.
 */
#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "controller/store/restore.h"
#include "schemas/values/timestamp.h"

#include <utlist.h>

enum { ROWS_BETWEEN_SIGNS_OF_LIFE = 1024, MAX_UNFOLLOWED = 256 << 20 };

/* One of the other controller's writes, which the core has yet to see. */
struct unfollowed {
    struct unfollowed *prev, *next;
    uint64_t commits;
    struct store_write write;
    uint8_t record[];
};

struct restoration {
    struct server *server;
    struct core *core;
    bool is_successor; /* so it is filled on the loop's thread, and users are known already */
    size_t rows;
};

static void show_life(const struct server *server, size_t *rows)
{
    if (++*rows % ROWS_BETWEEN_SIGNS_OF_LIFE == 0)
        server->host.keep_alive(server->host.context);
}

static void apply_row(void *context, enum table table, uint64_t key, const void *record)
{
    struct restoration *restoration = context;
    core_apply(restoration->core, table, key, record);
    if (restoration->is_successor)
        show_life(restoration->server, &restoration->rows);
    else if (table == TABLE_IDENTITIES)
        users_recall(restoration->server->users, record);
}

static void apply_job(void *context, const struct job *job, struct bytes encoded)
{
    struct restoration *restoration = context;
    core_apply_job(restoration->core, job, encoded);
    if (restoration->is_successor)
        show_life(restoration->server, &restoration->rows);
}

static void apply_reply(void *context, const struct stored_reply *reply)
{
    recall_reply(((struct restoration *)context)->server, reply);
}

static int restore_part(struct restoration restoration, const struct settings *settings,
                        struct restorer restorer, struct error *error)
{
    struct server *server = restoration.server;
    OWNED(database_close) struct database *reader = store_open_reader(server->store, error);
    restorer.context = &restoration;
    restorer.row = apply_row;
    restorer.job = apply_job;
    restorer.reply = apply_reply;
    restorer.ended_since = timestamp_now() - seconds_in_queue(settings);
    return reader ? restore(reader, &restorer, &server->newest_event, error) : -1;
}

static struct core *new_core(struct server *server, const struct configuration *configuration)
{
    return core_new(configuration->settings, server->host.key, configuration->operator_uid,
                    &server->effects);
}

struct core *server_restore_core(struct server *server, const struct configuration *configuration,
                                 struct error *error)
{
    struct core *core = new_core(server, configuration);
    if (restore_part((struct restoration){ server, core, .is_successor = true },
                     configuration->settings, (struct restorer){ .rows_only = true }, error) < 0)
        core_destroy(&core);
    return core;
}

int server_load(struct server *server, struct configuration *configuration, struct error *error)
{
    server->configuration = *configuration;
    *configuration = (struct configuration){ 0 };
    server->core = new_core(server, &server->configuration);
    core_age(server->core, timestamp_now());
    return restore_part(
        (struct restoration){ server, .core = server->core }, server->configuration.settings,
        (struct restorer){ .passes_over = core_table_is_late, .position = &server->loaded }, error);
}

static bool is_early(enum table table)
{
    return !core_table_is_late(table);
}

int server_complete(struct server *server, struct error *error)
{
    return restore_part((struct restoration){ server, .core = server->core },
                        server->configuration.settings,
                        (struct restorer){ .passes_over = is_early, .rows_only = true }, error);
}

static bool is_followed(const struct store_write *write)
{
    bool is_row = write->kind == WRITE_KIND_PUT || write->kind == WRITE_KIND_ERASE;
    return is_row ? is_early(write->table) : write->kind == WRITE_KIND_REPLY;
}

bool server_note_commit(struct server *server, const struct shipped_commit *commit)
{
    for (const struct store_write *write = commit->writes;
         write < commit->writes + commit->writes_count; write++) {
        if (!is_followed(write))
            continue;
        struct unfollowed *item = xmalloc(sizeof *item + write->record.size);
        *item = (struct unfollowed){ .commits = commit->position->commits, .write = *write };
        item->write.record.data = item->record;
        if (write->record.size)
            memcpy(item->record, write->record.data, write->record.size);
        DL_APPEND(server->unfollowed, item);
        server->unfollowed_size += sizeof *item + write->record.size;
    }
    return server->unfollowed_size <= MAX_UNFOLLOWED;
}

static bool follow(struct server *server, const struct store_write *write)
{
    SCOPED_ARENA(arena);
    struct error error;
    if (write->kind == WRITE_KIND_ERASE)
        return core_follow(server->core, write->table, write->key, NULL);
    bool is_reply = write->kind == WRITE_KIND_REPLY;
    const struct wire_type *type = is_reply ? &stored_reply_type : table_types[write->table];
    void *record = arena_alloc(&arena, 1, type->size);
    if (wire_decode_own(type, write->record, &arena, record, &error) < 0)
        return false;
    if (is_reply)
        recall_reply(server, record);
    else if (write->table == TABLE_IDENTITIES)
        users_recall(server->users, record);
    return is_reply || core_follow(server->core, write->table, write->key, record);
}

static void drop_first(struct server *server)
{
    struct unfollowed *item = server->unfollowed;
    DL_DELETE(server->unfollowed, item);
    server->unfollowed_size -= sizeof *item + item->write.record.size;
    free(item);
}

bool server_catch_up(struct server *server)
{
    size_t rows = 0;
    int64_t now = timestamp_now();
    for (; server->unfollowed; drop_first(server)) {
        const struct unfollowed *item = server->unfollowed;
        if (item->commits > server->loaded.commits && !follow(server, &item->write))
            return false;
        core_age(server->core, now);
        show_life(server, &rows);
    }
    replies_forget(server->replies, clock_monotonic_us());
    return true;
}

void loading_release(struct server *server)
{
    while (server->unfollowed)
        drop_first(server);
}
