#include "controller/store/jobs.h"

#include <assert.h>

enum { BLOCK_BITS = 12 /* as in the index jobs_by_block */, NAMED_AT_ONCE = 2 * MAX_PAGE };

#define JOB_BY_SERIAL "SELECT serial, record FROM jobs WHERE serial = ?"

/* What the store needs to know of a job. A zeroed one stands for no row. */
struct job_keys {
    uint32_t id, family;
    int64_t closed;
    struct bytes script, command; /* the contents that it holds */
};

bool state_has_ended(enum job_state state)
{
    return state != JOB_STATE_PENDING && state != JOB_STATE_RUNNING &&
           state != JOB_STATE_SUSPENDED && state != JOB_STATE_CONFIGURING &&
           state != JOB_STATE_STOPPED;
}

/* The script is part of a job's history. The environment, which may hold secrets, is that only
 * where the site asks for it. */
static struct job_keys keys_of(const struct job *job, struct arena *arena)
{
    bool open = !state_has_ended(job->state) || job->completing || job_is_away(job);
    return (struct job_keys){
        .id = job->id,
        .family = job->array_job_id ? job->array_job_id : job->het_job_id,
        .closed = open ? STILL_OPEN : job->end_time,
        .script = arena_bytes(arena, job->script_hash),
        .command = arena_bytes(arena, open || job->keeps_environment ? job->command_hash
                                                                     : bytes_of(NULL, 0)),
    };
}

bool jobs_read(struct database *database, uint64_t serial, struct arena *arena, struct job *out)
{
    SCOPED_QUERY(row, database, JOB_BY_SERIAL, INTEGER(serial));
    if (!query_next(&row) || !query_record(&row, 1, &job_type, arena, out))
        return false;
    out->script_hash = arena_bytes(arena, out->script_hash);
    out->command_hash = arena_bytes(arena, out->command_hash);
    return true;
}

static bool read_keys(struct database *database, uint64_t serial, struct arena *arena,
                      struct job_keys *out)
{
    struct job job;
    bool found = jobs_read(database, serial, arena, &job);
    *out = found ? keys_of(&job, arena) : (struct job_keys){ 0 };
    return found;
}

static void move_hold(struct content_changes *contents, struct bytes from, struct bytes to)
{
    if (bytes_equal(from, to))
        return;
    contents_hold(contents, from, -1);
    contents_hold(contents, to, 1);
}

/* What could not be read back must not be acknowledged: the next start would refuse the store. */
static void decode_own(const struct wire_type *type, struct bytes record, struct arena *arena,
                       void *out)
{
    struct error error;
    int result = wire_decode_own(type, record, arena, out, &error);
    assert(result == 0);
}

void jobs_put(struct database *database, uint64_t serial, struct bytes record,
              struct content_changes *contents)
{
    SCOPED_ARENA(arena);
    struct job job;
    decode_own(&job_type, record, &arena, &job);
    struct job_keys old, keys = keys_of(&job, &arena);
    bool exists = read_keys(database, serial, &arena, &old);

    /* SQLite writes the index of each column that a statement sets, even to the same value. */
    if (!exists || old.id != keys.id || old.family != keys.family)
        CHANGE(database, "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?)", INTEGER(serial),
               INTEGER(keys.id), INTEGER(keys.family), INTEGER(keys.closed), BLOB(record));
    else if (old.closed != keys.closed)
        CHANGE(database, "UPDATE jobs SET closed = ?, record = ? WHERE serial = ?",
               INTEGER(keys.closed), BLOB(record), INTEGER(serial));
    else
        CHANGE(database, "UPDATE jobs SET record = ? WHERE serial = ?", BLOB(record),
               INTEGER(serial));
    move_hold(contents, old.script, keys.script);
    move_hold(contents, old.command, keys.command);
}

void jobs_erase(struct database *database, uint64_t serial, struct content_changes *contents)
{
    SCOPED_ARENA(arena);
    struct job_keys old;
    read_keys(database, serial, &arena, &old);
    CHANGE(database, "DELETE FROM jobs WHERE serial = ?", INTEGER(serial));
    CHANGE(database, "DELETE FROM steps WHERE job = ?", INTEGER(serial));
    contents_hold(contents, old.script, -1);
    contents_hold(contents, old.command, -1);
}

void jobs_put_step(struct database *database, uint64_t serial, struct bytes record)
{
    SCOPED_ARENA(arena);
    struct step step;
    decode_own(&step_type, record, &arena, &step);
    CHANGE(database,
           "INSERT INTO steps VALUES (?1, ?2, ?3, ?4)"
           " ON CONFLICT DO UPDATE SET running = ?3, record = ?4",
           INTEGER(serial), INTEGER(step.job_serial), INTEGER(!state_has_ended(step.state)),
           BLOB(record));
}

static uint64_t first_serial_after(struct database *database, uint64_t after)
{
    SCOPED_QUERY(row, database, "SELECT serial FROM jobs WHERE serial > ? ORDER BY serial LIMIT 1",
                 INTEGER(after));
    return query_next(&row) ? (uint64_t)query_integer(&row, 0) : 0;
}

/* An index by end alone would have to be sorted again for each page, and the table alone would be
 * read from the oldest job that still waits. By block of serials and then by end, a block of old
 * history costs one probe, and only one block at a time is sorted. */
uint64_t jobs_visit_open_since(struct database *database, int64_t since, uint64_t after,
                               job_visitor *visit, void *context)
{
    for (uint64_t first; after < INT64_MAX && (first = first_serial_after(database, after));) {
        SCOPED_QUERY(row, database,
                     "SELECT serial, record FROM jobs WHERE serial IN"
                     " (SELECT serial FROM jobs INDEXED BY jobs_by_block"
                     "  WHERE serial >> 12 = ? AND closed >= ? AND serial >= ?) ORDER BY serial",
                     INTEGER(first >> BLOCK_BITS), INTEGER(since), INTEGER(first));
        while (query_next(&row)) {
            if (!visit(context, &row))
                return (uint64_t)query_integer(&row, 0);
        }
        after = first | ((1 << BLOCK_BITS) - 1);
    }
    return 0;
}

uint64_t jobs_visit_closed_before(struct database *database, int64_t before, uint64_t after,
                                  serial_visitor *visit, void *context)
{
    for (uint64_t first; before > 0 && (first = first_serial_after(database, after));) {
        SCOPED_QUERY(row, database,
                     "SELECT serial, closed FROM jobs INDEXED BY jobs_by_block"
                     " WHERE serial >> 12 = ? AND closed < ? AND serial >= ? ORDER BY serial",
                     INTEGER(first >> BLOCK_BITS), INTEGER(before), INTEGER(first));
        while (query_next(&row)) {
            uint64_t serial = (uint64_t)query_integer(&row, 0);
            if (!visit(context, serial, query_integer(&row, 1)))
                return serial;
        }
        after = first | ((1 << BLOCK_BITS) - 1);
    }
    return 0;
}

/* The lowest serials among those that are offered. */
struct lowest {
    uint64_t serials[2 * NAMED_AT_ONCE];
    size_t count;
    uint64_t ceiling; /* those above it have been dropped */
};

static int compare_serials(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void keep_lowest(struct lowest *lowest)
{
    qsort(lowest->serials, lowest->count, sizeof *lowest->serials, compare_serials);
    size_t kept = 0;
    for (size_t i = 0; i < lowest->count && kept < NAMED_AT_ONCE; i++) {
        if (kept == 0 || lowest->serials[i] != lowest->serials[kept - 1])
            lowest->serials[kept++] = lowest->serials[i];
    }
    lowest->count = kept;
    if (kept == NAMED_AT_ONCE)
        lowest->ceiling = lowest->serials[kept - 1];
}

static void offer_named(struct database *database, uint32_t id, uint64_t after,
                        struct lowest *lowest)
{
    SCOPED_QUERY(row, database,
                 "SELECT serial FROM jobs WHERE id = ?1 AND serial > ?2 UNION ALL"
                 " SELECT serial FROM jobs WHERE family = ?1 AND family != 0 AND serial > ?2"
                 " ORDER BY serial",
                 INTEGER(id), INTEGER(after));
    while (query_next(&row) && (uint64_t)query_integer(&row, 0) < lowest->ceiling) {
        lowest->serials[lowest->count++] = (uint64_t)query_integer(&row, 0);
        if (lowest->count == COUNT_OF(lowest->serials))
            keep_lowest(lowest);
    }
}

uint64_t jobs_visit_named(struct database *database, const struct job_ref *refs, size_t count,
                          uint64_t after, job_visitor *visit, void *context)
{
    FREED struct lowest *lowest = xmalloc(sizeof *lowest);
    lowest->count = 0;
    lowest->ceiling = INT64_MAX;

    /* Each task of a large array may be named by itself; the array is searched once. */
    FREED uint64_t *ids = xcalloc(count, sizeof *ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = refs[i].id;
    qsort(ids, count, sizeof *ids, compare_serials);
    for (size_t i = 0; i < count && after < INT64_MAX; i++) {
        if (i == 0 || ids[i] != ids[i - 1])
            offer_named(database, (uint32_t)ids[i], after, lowest);
    }
    keep_lowest(lowest);

    for (size_t i = 0; i < lowest->count; i++) {
        SCOPED_QUERY(row, database, JOB_BY_SERIAL, INTEGER(lowest->serials[i]));
        if (query_next(&row) && !visit(context, &row))
            return lowest->serials[i];
    }
    return lowest->ceiling == INT64_MAX ? 0 : lowest->ceiling;
}
