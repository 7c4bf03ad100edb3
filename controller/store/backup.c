#include "controller/store/backup.h"

#include "broker/runtime/clock.h"
#include "controller/store/jobs.h"
#include "controller/store/lineage.h"
#include "controller/store/snapshot.h"
#include "schemas/base/file.h"
#include "schemas/values/timestamp.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beyond what is likely to have been used since the backup, if the old store cannot tell. */
enum { JOB_IDS_SKIPPED = 1000000 };
static const uint64_t serials_skipped = 1ULL << 32;

/* How far a store's series have got. */
struct marks {
    struct counters counters;
    uint64_t event, epoch;
};

static struct database *open_to_read(const char *path, struct error *error)
{
    if (access(path, R_OK) < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    struct database *database = database_open(path, false, error);
    if (database && layout_check_format(database, path, error) < 0)
        database_close(&database);
    return database;
}

static int check_whole(struct database *database, struct error *error)
{
    if (!database_integer(database, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)"))
        database_damaged(database, "its pages do not fit together");
    return database_check(database, error);
}

/* A store of the first format has no reign. */
static struct reign *reign_if_any(struct database *database)
{
    bool has_one = database_integer(database, "PRAGMA user_version") > 1;
    return has_one ? lineage_reign(database) : xcalloc(1, sizeof(struct reign));
}

static struct database *open_newest(struct state_folders folders, bool *is_standby,
                                    struct error *error)
{
    struct database *best = NULL;
    uint64_t best_rank = 0;
    for (size_t i = folders.count; i-- > 0;) {
        FREED char *path = xasprintf("%s/" STORE_FILE, folders.paths[i]);
        OWNED(database_close) struct database *database = open_to_read(path, error);
        if (!database)
            continue;
        FREED struct reign *reign = reign_if_any(database);
        bool leads = reign->leader == reign->store || !reign->epoch;
        uint64_t rank = leads ? reign->epoch + 1 : 0;
        if (best && rank < best_rank)
            continue;
        database_close(&best);
        best = database;
        database = NULL;
        best_rank = rank;
    }
    *is_standby = best_rank == 0;
    return best;
}

static int check_file(const char *path, struct error *error)
{
    OWNED(database_close) struct database *database = open_to_read(path, error);
    return database ? check_whole(database, error) : -1;
}

int backup_write(struct state_folders folders, const char *file, bool *is_standby,
                 struct error *error)
{
    struct stat status;
    if (lstat(file, &status) == 0)
        return fail(error, ERROR_CODE_INVALID, "%s exists; name a new file", file);
    OWNED(database_close) struct database *source = open_newest(folders, is_standby, error);
    FREED char *draft = xasprintf("%s.%d.part", file, getpid());
    if (!source || snapshot_take(source, draft, error) < 0)
        return -1;
    if (check_file(draft, error) == 0 && file_rename_durably(draft, file, error) == 0)
        return 0;
    snapshot_remove(draft);
    return -1;
}

static void raise_marks(struct database *database, struct marks *marks)
{
    SCOPED_ARENA(arena);
    struct counters counters;
    OWNED(query_end)
    struct query row = query_begin(database, table_statements[TABLE_COUNTERS].restore, NULL, 0);
    if (query_next(&row) && query_record(&row, 1, &counters_type, &arena, &counters) &&
        counters.next_serial >= marks->counters.next_serial) {
        marks->counters.next_serial = counters.next_serial;
        marks->counters.next_job_id = counters.next_job_id;
    }
    uint64_t event = (uint64_t)database_integer(database, "SELECT max(sequence) FROM events");
    FREED struct reign *reign = reign_if_any(database);
    marks->event = MAX(marks->event, event);
    marks->epoch = MAX(marks->epoch, reign->epoch);
}

/* They may be damaged or gone, which is what backups are for. Returns their cluster, or NULL. */
static char *read_old_stores(struct state_folders folders, struct marks *marks)
{
    char *cluster = NULL;
    for (size_t i = 0; i < folders.count; i++) {
        struct error ignored;
        FREED char *path = xasprintf("%s/" STORE_FILE, folders.paths[i]);
        OWNED(database_close) struct database *database = open_to_read(path, &ignored);
        if (database && !cluster)
            cluster = layout_cluster(database);
        if (database)
            raise_marks(database, marks);
    }
    return cluster;
}

struct serials {
    uint64_t *items;
    size_t count;
};

static bool list_serial(void *context, const struct query *row)
{
    struct serials *serials = context;
    APPEND(serials->items, serials->count, (uint64_t)query_integer(row, 0));
    return true;
}

/* Either kind may have run to its end since, and must not run again unasked. Whether a copy of
 * another cluster's job still waits is for its origin to say, and nobody here could release it. */
static void restrain_job(struct database *database, uint64_t serial, struct restored *out)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(record);
    struct job job;
    {
        SCOPED_QUERY(row, database, "SELECT record FROM jobs WHERE serial = ?", INTEGER(serial));
        if (!query_next(&row) || !query_record(&row, 0, &job_type, &arena, &job) ||
            state_has_ended(job.state) || (job.is_copy && job.state == JOB_STATE_PENDING))
            return;
        struct job_spec spec = *job.spec;
        job.spec = &spec;
        if (job.state == JOB_STATE_PENDING) {
            spec.hold = spec.hold ? spec.hold : HOLD_USER;
            job.eligible_time = 0;
            out->held++;
        } else {
            job.restored_run = job.serial;
            out->running++;
        }
        wire_encode(&job_type, &job, &record);
    }
    struct content_changes contents = { 0 };
    jobs_put(database, serial, buffer_bytes(&record), &contents);
    contents_write(&contents, database, timestamp_now());
}

static void skip_counters(struct database *database, const struct marks *marks)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(record);
    struct counters counters = { 0 };
    {
        OWNED(query_end)
        struct query row = query_begin(database, table_statements[TABLE_COUNTERS].restore, NULL, 0);
        if (query_next(&row))
            query_record(&row, 1, &counters_type, &arena, &counters);
    }
    counters.next_serial = marks->counters.next_serial + serials_skipped;
    counters.next_job_id = marks->counters.next_job_id + JOB_IDS_SKIPPED;
    wire_encode(&counters_type, &counters, &record);
    CHANGE(database, table_statements[TABLE_COUNTERS].put, INTEGER(0), BLOB(buffer_bytes(&record)));
}

/* Subscribers find that what they ask for is gone, and look afresh. */
static void skip_events(struct database *database, const struct marks *marks)
{
    SCOPED_BUFFER(record);
    struct event event = { .sequence = marks->event + serials_skipped,
                           .time_us = clock_wall_us(),
                           .topic = TOPIC_CLUSTER,
                           .state = "RESTORED" };
    wire_encode(&event_type, &event, &record);
    database_script(database, "DELETE FROM events");
    CHANGE(database, "INSERT INTO events VALUES (?, ?, 0)", INTEGER(event.sequence),
           BLOB(buffer_bytes(&record)));
}

static int make_new_store(const char *path, const char *cluster, struct marks marks,
                          struct restored *out, struct error *error)
{
    OWNED(database_close) struct database *database = layout_open_file(path, cluster, error);
    if (!database)
        return -1;
    struct serials open = { 0 };
    database_begin(database);
    raise_marks(database, &marks);
    jobs_visit_open_since(database, STILL_OPEN, 0, list_serial, &open);
    for (size_t i = 0; i < open.count; i++)
        restrain_job(database, open.items[i], out);
    free(open.items);
    skip_counters(database, &marks);
    skip_events(database, &marks);
    out->next_job_id = marks.counters.next_job_id + JOB_IDS_SKIPPED;

    uint64_t id = random_u64();
    lineage_put_position(database, (struct position){ 1, random_u64() });
    lineage_put_reign(database, &(struct reign){ .store = id,
                                                 .epoch = epoch_far_ahead(marks.epoch),
                                                 .leader = id,
                                                 .term = random_u64(),
                                                 .alone = true });
    return database_end(database, error);
}

/* The folder is never without a store, which would start as an empty one. */
static int put_in_place(const char *folder, const char *draft, struct restored *out,
                        struct error *error)
{
    struct stat owner;
    FREED char *path = xasprintf("%s/" STORE_FILE, folder);
    FREED char *old = xasprintf("%s.replaced-%jd", path, (intmax_t)clock_wall_us());
    FREED char *log = xasprintf("%s-wal", path), *old_log = xasprintf("%s-wal", old);
    FREED char *index = xasprintf("%s-shm", path);
    if (stat(folder, &owner) < 0 ||
        (geteuid() == 0 && lchown(draft, owner.st_uid, owner.st_gid) < 0))
        return fail_errno(error, "cannot give %s to the owner of its folder", draft);
    if (link(path, old) == 0)
        out->old_store = xstrdup(old);
    else if (errno != ENOENT)
        return fail_errno(error, "cannot keep %s as %s", path, old);
    if (rename(log, old_log) < 0 && errno != ENOENT)
        return fail_errno(error, "cannot move %s aside", log);
    unlink(index);
    return file_rename_durably(draft, path, error);
}

int backup_restore(struct state_folders folders, const char *file, struct restored *out,
                   struct error *error)
{
    *out = (struct restored){ 0 };
    OWNED(database_close) struct database *backup = open_to_read(file, error);
    if (!backup || check_whole(backup, error) < 0)
        return -1;
    OWNED(close_fd) int lock = layout_lock_folder(folders.paths[0], error), other_lock = -1;
    if (lock < 0 ||
        (folders.count > 1 && (other_lock = layout_lock_folder(folders.paths[1], error)) < 0))
        return -1;

    struct marks marks = { 0 };
    FREED char *cluster = read_old_stores(folders, &marks);
    FREED char *draft = xasprintf("%s/restored.db", folders.paths[0]);
    if (snapshot_take(backup, draft, error) == 0 &&
        make_new_store(draft, cluster, marks, out, error) == 0 &&
        put_in_place(folders.paths[0], draft, out, error) == 0)
        return 0;
    snapshot_remove(draft);
    return -1;
}
