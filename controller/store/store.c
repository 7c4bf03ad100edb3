#include "controller/store/store.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/store/lineage.h"
#include "controller/store/snapshot.h"
#include "controller/store/workers.h"
#include "schemas/base/text.h"

#include <sys/param.h>

/* A sync costs twice as much while the log's file grows, so small commits begin it again early. */
enum { CHECKPOINT_PAGES = 4096, CHECKPOINT_COMMITS = 64 };

static const ev_tstamp retry_seconds = 0.25, purge_seconds = 60, purge_again_seconds = 0.05;

/* The writer's thread owns this and the writer while it runs. */
struct commit {
    struct task task;
    struct batch batch;
    uint64_t written; /* the count at its last write */
    char *snapshot;   /* to install first */
    bool purge, finish_checkpoint, is_retry;
    int result;
    int64_t duration_us;
    struct error error;
};

struct store {
    struct ev_loop *loop;
    void (*committed)(void *context);
    void *context;
    char *path;
    int lock;

    struct batch gathering;
    uint64_t written, durable, held_back;
    bool has_own_writes; /* in that batch */

    struct position position, durable_position; /* the first with all that it was given */
    uint64_t stamp;
    struct reign *reign;
    enum { STORE_LONE, STORE_SHIPS, STORE_COPIES } mode;
    commit_shipper *ship;
    void *ship_context;
    char *snapshot;

    struct workers *writing;
    struct writer writer;
    struct retention retention; /* for the next commit */
    struct commit commit;
    struct commit_counts counts;
    struct commit_totals totals;
    bool committing; /* until it succeeds */
    bool troubled;
    struct error trouble;
    ev_timer retry, purge;
    bool purge_due;

    struct workers *copying;
    struct database *copier;
    struct task checkpoint;
    enum { CHECKPOINT_NONE, CHECKPOINT_RUNNING, CHECKPOINT_TO_FINISH } checkpoint_stage;
    int checkpointed_pages; /* the log's length when the last one began */
    int commits_since_checkpoint;
};

static void run_checkpoint(struct task *task)
{
    checkpoint_most(CONTAINER_OF(task, struct store, checkpoint)->copier);
}

static void on_checkpoint_done(struct task *task)
{
    CONTAINER_OF(task, struct store, checkpoint)->checkpoint_stage = CHECKPOINT_TO_FINISH;
}

static void consider_checkpoint(struct store *store)
{
    int pages = store->writer.log_pages;
    if (pages < store->checkpointed_pages)
        store->checkpointed_pages = 0;
    bool is_short = pages < CHECKPOINT_PAGES; /* so no reader has held it up for long */
    bool is_due = (is_short && ++store->commits_since_checkpoint >= CHECKPOINT_COMMITS) ||
                  pages - store->checkpointed_pages >= CHECKPOINT_PAGES;
    if (store->checkpoint_stage != CHECKPOINT_NONE || !is_due)
        return;
    store->commits_since_checkpoint = 0;
    store->checkpoint_stage = CHECKPOINT_RUNNING;
    store->checkpointed_pages = pages;
    workers_add(store->copying, &store->checkpoint);
}

static void install_snapshot(struct store *store)
{
    struct commit *commit = &store->commit;
    struct database *database = store->writer.database;
    if (snapshot_install(commit->snapshot, database, &commit->error) < 0)
        log_error("cannot use the other controller's snapshot: %s", commit->error.message);
    snapshot_remove(commit->snapshot);
    checkpoint_and_shrink(&store->writer);
    commit->batch.position = lineage_position(database);
}

static void run_commit(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, commit.task);
    struct commit *commit = &store->commit;
    int64_t began_us = clock_monotonic_us();
    if (commit->is_retry)
        checkpoint_and_shrink(&store->writer);
    else if (commit->snapshot)
        install_snapshot(store);
    else if (commit->finish_checkpoint)
        checkpoint_rest(&store->writer);
    commit->result = writer_commit(&store->writer, &commit->batch, commit->purge, &commit->error);
    commit->duration_us = clock_monotonic_us() - began_us;
}

static void count_commit(struct store *store)
{
    struct commit_counts *counts = &store->counts;
    if (store->commit.result < 0) {
        counts->failures++;
        store->totals.failures++;
        return;
    }
    histogram_add(&store->totals.durations, HISTOGRAM_LATENCY, store->commit.duration_us);
    counts->count++;
    counts->writes += store->commit.written - store->durable;
    counts->total_us += counts->last_us = (uint64_t)store->commit.duration_us;
    if (counts->last_us > counts->max_us)
        counts->max_us = counts->last_us;
}

struct commit_counts *store_commit_counts(struct store *store)
{
    return &store->counts;
}

const struct commit_totals *store_commit_totals(const struct store *store)
{
    return &store->totals;
}

static void start_timer(struct store *store, ev_timer *timer, ev_tstamp seconds)
{
    ev_timer_stop(store->loop, timer);
    ev_timer_set(timer, seconds, 0);
    ev_timer_start(store->loop, timer);
}

static void take_lineage(struct store *store, struct commit *commit)
{
    if (commit->batch.position.stamp || commit->snapshot)
        store->durable_position = commit->batch.position;
    if (commit->snapshot)
        store->position = store->durable_position;
    if (commit->batch.reign) {
        free(store->reign);
        store->reign = commit->batch.reign;
        commit->batch.reign = NULL;
    }
    free(commit->snapshot);
    commit->snapshot = NULL;
}

static void on_commit_done(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, commit.task);
    struct commit *commit = &store->commit;
    count_commit(store);
    store->troubled = commit->result < 0;
    if (commit->purge)
        start_timer(store, &store->purge,
                    store->writer.more_to_purge && !store->troubled ? purge_again_seconds
                                                                    : purge_seconds);
    if (store->troubled) {
        error_set(&store->trouble, ERROR_CODE_STORE,
                  "%s; the controller goes on by itself once an admin has made room on that disk "
                  "or mended it",
                  commit->error.message);
        start_timer(store, &store->retry, retry_seconds);
    } else {
        store->committing = false;
        store->durable = commit->written;
        take_lineage(store, commit);
        batch_release(&commit->batch);
        consider_checkpoint(store);
    }
    store->committed(store->context);
}

/* A store without a partner only has to show that it has moved on. */
static void advance_position(struct store *store)
{
    struct position before = store->position;
    store->has_own_writes = false;
    if (store->mode == STORE_LONE && before.stamp == store->stamp)
        return;
    store->position = (struct position){ before.commits + 1, store->stamp };
    store->gathering.position = store->position;
    if (store->mode != STORE_SHIPS)
        return;
    SCOPED_BUFFER(encoded);
    batch_encode(&store->gathering,
                 (struct shipped_commit){ .position = &store->position,
                                          .follows = before.stamp,
                                          .now_us = store->gathering.now_us,
                                          .steady_us = store->gathering.steady_us },
                 &encoded);
    store->ship(store->ship_context, buffer_bytes(&encoded), store->position);
}

static bool has_gathered(const struct store *store)
{
    return store->written != store->durable || store->gathering.reign || store->snapshot;
}

void store_commit(struct store *store)
{
    /* A copy purges by its leader's clock, which only a commit tells. */
    bool purge = store->purge_due && (store->mode != STORE_COPIES || store->gathering.copy_count);
    if (store->committing || (!has_gathered(store) && !purge))
        return;
    if (!store->gathering.copy_count) {
        store->gathering.now_us = clock_wall_us();
        store->gathering.steady_us = clock_steady_us();
    }
    if (store->has_own_writes)
        advance_position(store);
    store->commit = (struct commit){
        .task = { .work = run_commit, .done = on_commit_done },
        .batch = store->gathering,
        .written = store->written,
        .snapshot = store->snapshot,
        .purge = purge,
        .finish_checkpoint = store->checkpoint_stage == CHECKPOINT_TO_FINISH,
    };
    if (store->commit.finish_checkpoint)
        store->checkpoint_stage = CHECKPOINT_NONE;
    store->writer.retention = store->retention;
    store->gathering = (struct batch){ 0 };
    store->snapshot = NULL;
    store->purge_due &= !purge;
    store->committing = true;
    workers_add(store->writing, &store->commit.task);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct store *store = CONTAINER_OF(timer, struct store, retry);
    store->commit.is_retry = true;
    store->commit.purge = false;
    workers_add(store->writing, &store->commit.task);
}

static void on_purge_due(struct ev_loop *loop, ev_timer *timer, int events)
{
    CONTAINER_OF(timer, struct store, purge)->purge_due = true;
}

/* A store that is new, or was copied from another controller, must be nobody that is known. */
static int read_lineage(struct store *store, const char *holder, struct error *error)
{
    struct database *database = store->writer.database;
    store->position = store->durable_position = lineage_position(database);
    FREED struct reign *found = lineage_reign(database);
    struct reign reign = *found;
    if (!reign.store || (reign.holder && holder && !text_equal(reign.holder, holder)))
        reign.store = random_u64();
    reign.holder = holder;
    store->reign = wire_clone(&reign_type, &reign);
    if (reign.store != found->store || (holder && !found->holder))
        store_set_reign(store, &reign);
    return database_check(database, error);
}

struct store *store_open(struct ev_loop *loop, const struct store_options *options,
                         struct error *error)
{
    /* Counting memory would take one lock for each allocation, across all connections. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    struct store *store = xmalloc(sizeof *store);
    *store = (struct store){
        .loop = loop,
        .committed = options->committed,
        .context = options->context,
        .path = xasprintf("%s/" STORE_FILE, options->folder),
        .lock = layout_lock_folder(options->folder, error),
        .writing = workers_new(loop, "commit", 1),
        .copying = workers_new(loop, "checkpoint", 1),
        .checkpoint = { .work = run_checkpoint, .done = on_checkpoint_done },
        .retention = options->retention,
        .purge_due = true,
        .held_back = UINT64_MAX,
        .stamp = random_u64(),
    };
    ev_init(&store->retry, on_retry);
    ev_init(&store->purge, on_purge_due);
    struct database *database =
        store->lock < 0 ? NULL : layout_open(options->folder, options->cluster, error);
    if (database) {
        writer_init(&store->writer, database, options->retention);
        if (read_lineage(store, options->holder, error) == 0)
            store->copier = database_open(store->path, true, error);
    }
    if (!store->copier)
        store_close(&store);
    return store;
}

void store_close(struct store **pointer)
{
    struct store *store = *pointer;
    if (!store)
        return;
    workers_destroy(&store->writing);
    workers_destroy(&store->copying);
    ev_timer_stop(store->loop, &store->retry);
    ev_timer_stop(store->loop, &store->purge);
    database_close(&store->copier);
    /* A store that has been in use is left as one file, which is safe to copy. */
    if (store->durable > 0)
        sqlite3_db_config(database_handle(store->writer.database), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                          0, NULL);
    database_close(&store->writer.database);
    close_fd(&store->lock);
    batch_release(&store->gathering);
    batch_release(&store->commit.batch);
    free(store->commit.snapshot);
    free(store->snapshot);
    free(store->reign);
    free(store->path);
    free(store);
    *pointer = NULL;
}

struct database *store_open_reader(const struct store *store, struct error *error)
{
    return database_open(store->path, false, error);
}

void store_set_retention(struct store *store, struct retention retention)
{
    store->retention = retention;
}

static void count_write(struct store *store)
{
    store->written++;
    store->has_own_writes = true;
}

void store_put(struct store *store, enum table table, uint64_t key, const void *record)
{
    batch_put(&store->gathering, table, key, record);
    count_write(store);
}

void store_put_encoded(struct store *store, enum table table, uint64_t key, struct bytes record)
{
    batch_put_encoded(&store->gathering, table, key, record);
    count_write(store);
}

void store_erase(struct store *store, enum table table, uint64_t key)
{
    store_put(store, table, key, NULL);
}

void store_put_content(struct store *store, struct bytes hash, struct bytes content)
{
    batch_put_content(&store->gathering, hash, content);
    count_write(store);
}

struct bytes store_put_event(struct store *store, const struct event *event)
{
    count_write(store);
    return batch_put_event(&store->gathering, event);
}

void store_put_reply(struct store *store, const struct stored_reply *reply)
{
    batch_put_reply(&store->gathering, reply);
    count_write(store);
}

uint64_t store_written(const struct store *store)
{
    return store->written;
}

uint64_t store_durable(const struct store *store)
{
    return MIN(store->durable, store->held_back);
}

size_t store_backlog(const struct store *store)
{
    return store->gathering.size + store->commit.batch.size;
}

const struct error *store_trouble(const struct store *store)
{
    return store->troubled ? &store->trouble : NULL;
}

struct position store_position(const struct store *store)
{
    return store->durable_position;
}

const struct reign *store_reign(const struct store *store)
{
    return store->reign;
}

void store_set_reign(struct store *store, const struct reign *reign)
{
    struct reign own = *reign;
    own.store = store->reign->store;
    own.holder = store->reign->holder;
    struct reign *clone = wire_clone(&reign_type, &own);
    free(store->gathering.reign);
    store->gathering.reign = clone;
}

bool store_reign_is_changing(const struct store *store)
{
    return store->gathering.reign || store->commit.batch.reign;
}

bool store_is_idle(const struct store *store)
{
    return !store->committing && !has_gathered(store);
}

void store_set_shipper(struct store *store, commit_shipper *ship, void *context)
{
    store->mode = ship ? STORE_SHIPS : STORE_COPIES;
    store->ship = ship;
    store->ship_context = context;
    if (ship)
        store->stamp = random_u64();
}

void store_hold_back(struct store *store, uint64_t written)
{
    store->held_back = written;
}

const struct shipped_commit *store_absorb(struct store *store, struct bytes encoded,
                                          struct error *error)
{
    if (store->has_own_writes || store->snapshot || store->commit.snapshot) {
        error_set(error, ERROR_CODE_BUSY, "the store has other work to finish");
        return NULL;
    }
    const struct shipped_commit *commit =
        batch_absorb(&store->gathering, encoded, store->position, error);
    if (commit) {
        store->position = *commit->position;
        store->written++;
    }
    return commit;
}

void store_replace(struct store *store, const char *snapshot)
{
    free(store->snapshot);
    store->snapshot = xstrdup(snapshot);
}
