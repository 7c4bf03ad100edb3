#include "controller/store/layout.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAIN_TABLE(name) "CREATE TABLE " name " (key INTEGER PRIMARY KEY, record BLOB NOT NULL);"
#define PLAIN_STATEMENTS(name)                                                                    \
    {                                                                                             \
        "INSERT INTO " name " VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2",             \
            "DELETE FROM " name " WHERE key = ?", "SELECT key, record FROM " name " ORDER BY key" \
    }

/* A record is encoded as on the bus. The other columns repeat what an index needs of it. */
static const char *const tables[] = {
    "CREATE TABLE cluster (name TEXT NOT NULL)",
    PLAIN_TABLE("lineage"),
    PLAIN_TABLE("settings"),
    PLAIN_TABLE("counters"),
    PLAIN_TABLE("links"),
    PLAIN_TABLE("identities"),
    PLAIN_TABLE("accounts"),
    PLAIN_TABLE("users"),
    PLAIN_TABLE("associations"),
    PLAIN_TABLE("qos"),
    PLAIN_TABLE("wckeys"),
    PLAIN_TABLE("usage"),
    PLAIN_TABLE("transactions"),
    PLAIN_TABLE("habits"),
    PLAIN_TABLE("chart"),
    PLAIN_TABLE("nodes"),
    PLAIN_TABLE("reservations"),
    PLAIN_TABLE("step_parts"),
    PLAIN_TABLE("fates"),
    PLAIN_TABLE("array_tallies"),
    PLAIN_TABLE("open_periods"),
    PLAIN_TABLE("periods"),
    PLAIN_TABLE("ledgers"),
    PLAIN_TABLE("dockets"),
    PLAIN_TABLE("triggers"),

    /* A family is an array or a heterogeneous job. jobs.c explains the last index. */
    "CREATE TABLE jobs (serial INTEGER PRIMARY KEY, id INTEGER NOT NULL, family INTEGER NOT NULL,"
    "                   closed INTEGER NOT NULL, record BLOB NOT NULL)",
    "CREATE INDEX jobs_by_id ON jobs (id)",
    "CREATE INDEX jobs_by_family ON jobs (family) WHERE family != 0",
    "CREATE INDEX jobs_by_block ON jobs (serial >> 12, closed)",

    "CREATE TABLE steps (serial INTEGER PRIMARY KEY, job INTEGER NOT NULL,"
    "                    running INTEGER NOT NULL, record BLOB NOT NULL)",
    "CREATE INDEX steps_by_job ON steps (job)",
    "CREATE INDEX running_steps ON steps (serial) WHERE running",

    /* Apart, so that counting a holder does not write a whole script again. */
    "CREATE TABLE contents (hash BLOB PRIMARY KEY, body INTEGER NOT NULL, holders INTEGER NOT NULL,"
    "                       last_held INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE INDEX unheld_contents ON contents (last_held) WHERE holders = 0",
    "CREATE TABLE bodies (key INTEGER PRIMARY KEY, bytes BLOB NOT NULL)",

    "CREATE TABLE events (sequence INTEGER PRIMARY KEY, record BLOB NOT NULL,"
    "                     job INTEGER NOT NULL DEFAULT 0)",
    "CREATE INDEX events_by_job ON events (job) WHERE job != 0",
    "CREATE TABLE replies (expires_us INTEGER PRIMARY KEY, record BLOB NOT NULL)",
};

/* What turns each format into the next, beyond the tables and indexes that are simply new. A
 * record that only gains fields needs nothing. */
static const char *const migrations[STORE_FORMAT] = {
    [1] = "",
    [2] = "ALTER TABLE events ADD COLUMN job INTEGER NOT NULL DEFAULT 0;",
};

const struct table_statements table_statements[TABLE_COUNT] = {
    [TABLE_SETTINGS] = PLAIN_STATEMENTS("settings"),
    [TABLE_COUNTERS] = PLAIN_STATEMENTS("counters"),
    [TABLE_LINKS] = PLAIN_STATEMENTS("links"),
    [TABLE_IDENTITIES] = PLAIN_STATEMENTS("identities"),
    [TABLE_ACCOUNTS] = PLAIN_STATEMENTS("accounts"),
    [TABLE_USERS] = PLAIN_STATEMENTS("users"),
    [TABLE_ASSOCIATIONS] = PLAIN_STATEMENTS("associations"),
    [TABLE_QOS] = PLAIN_STATEMENTS("qos"),
    [TABLE_WCKEYS] = PLAIN_STATEMENTS("wckeys"),
    [TABLE_USAGE] = PLAIN_STATEMENTS("usage"),
    [TABLE_TRANSACTIONS] = PLAIN_STATEMENTS("transactions"),
    [TABLE_HABITS] = PLAIN_STATEMENTS("habits"),
    [TABLE_CHART] = PLAIN_STATEMENTS("chart"),
    [TABLE_NODES] = PLAIN_STATEMENTS("nodes"),
    [TABLE_RESERVATIONS] = PLAIN_STATEMENTS("reservations"),
    [TABLE_STEP_PARTS] = PLAIN_STATEMENTS("step_parts"),
    [TABLE_FATES] = PLAIN_STATEMENTS("fates"),
    [TABLE_TALLIES] = PLAIN_STATEMENTS("array_tallies"),
    [TABLE_OPEN_PERIODS] = PLAIN_STATEMENTS("open_periods"),
    [TABLE_PERIODS] = PLAIN_STATEMENTS("periods"),
    [TABLE_LEDGERS] = PLAIN_STATEMENTS("ledgers"),
    [TABLE_DOCKETS] = PLAIN_STATEMENTS("dockets"),
    [TABLE_TRIGGERS] = PLAIN_STATEMENTS("triggers"),
    [TABLE_STEPS] = { .erase = "DELETE FROM steps WHERE serial = ?",
                      .restore = "SELECT serial, record FROM steps INDEXED BY running_steps"
                                 " WHERE running ORDER BY serial" },
};

int layout_lock_folder(const char *folder, struct error *error)
{
    FREED char *parent = xasprintf("%s/..", folder);
    if (mkdir(folder, 0700) == 0)
        file_sync(parent);
    else if (errno != EEXIST)
        return fail_errno(error, "cannot make the state folder %s", folder);

    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fchmod(fd, 0700) == 0)
        return fd;
    close_fd(&fd);
    if (errno == EWOULDBLOCK)
        return fail(error, ERROR_CODE_SYSTEM,
                    "another controller uses %s; stop it first, or give this one its own folder",
                    folder);
    return fail_errno(error, "cannot lock the state folder %s", folder);
}

static bool is_made(struct database *database, const char *statement)
{
    const char *name = strstr(statement, text_after(statement, "CREATE TABLE") ? "TABLE" : "INDEX");
    name += strcspn(name, " ") + 1;
    FREED char *word = xstrndup(name, strcspn(name, " ("));
    SCOPED_QUERY(row, database, "SELECT 1 FROM sqlite_schema WHERE name = ?", TEXT(word));
    return query_next(&row);
}

static void complete_format(struct database *database)
{
    FREED char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                  STORE_APPLICATION_ID, STORE_FORMAT);
    database_script(database, marks);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (!is_made(database, tables[i]))
            database_script(database, tables[i]);
}

/* All in one transaction, so a crash leaves the old format whole. */
static int migrate(struct database *database, struct error *error)
{
    int64_t format = database_integer(database, "PRAGMA user_version");
    if (format < 1 || format >= STORE_FORMAT)
        return database_check(database, error);
    database_begin(database);
    for (; format < STORE_FORMAT; format++)
        database_script(database, migrations[format]);
    complete_format(database);
    return database_end(database, error);
}

static int write_empty_store(const char *path, const char *cluster, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || close(fd) < 0)
        return fail_errno(error, "cannot make %s", path);
    OWNED(database_close) struct database *database = database_open(path, true, error);
    if (!database)
        return -1;
    database_script(database, "PRAGMA journal_mode = MEMORY");
    database_begin(database);
    complete_format(database);
    CHANGE(database, "INSERT INTO cluster VALUES (?)", TEXT(cluster));
    return database_end(database, error);
}

/* The file gets its name only when it is whole, so an empty one is always damage. */
static int create(const char *path, const char *cluster, struct error *error)
{
    FREED char *log = xasprintf("%s-wal", path);
    FREED char *draft = xasprintf("%s.new", path);
    if (access(log, F_OK) == 0)
        return fail(error, ERROR_CODE_SYSTEM, "%s is missing, but its log is there; " DAMAGE_ADVICE,
                    path);
    if (write_empty_store(draft, cluster, error) < 0)
        return -1;
    return file_rename_durably(draft, path, error);
}

int layout_check_format(struct database *database, const char *path, struct error *error)
{
    int64_t format = database_integer(database, "PRAGMA user_version");
    if (database_integer(database, "PRAGMA application_id") != STORE_APPLICATION_ID || format < 1)
        database_damaged(database, "it is not marked as a store of Sluice");
    if (database_check(database, error) < 0)
        return -1;
    if (format > STORE_FORMAT)
        return fail(error, ERROR_CODE_SYSTEM,
                    "%s has format %" PRId64 ", and this release knows only up to %d; run the "
                    "newer release that wrote it, or restore a backup from before the upgrade",
                    path, format, STORE_FORMAT);
    return 0;
}

char *layout_cluster(struct database *database)
{
    OWNED(query_end) struct query row = query_begin(database, "SELECT name FROM cluster", NULL, 0);
    if (!query_next(&row)) {
        database_damaged(database, "it names no cluster");
        return NULL;
    }
    struct bytes name = query_bytes(&row, 0);
    return xasprintf("%.*s", (int)name.size, name.size ? (const char *)name.data : "");
}

static int check_cluster(struct database *database, const char *path, const char *cluster,
                         struct error *error)
{
    FREED char *name = layout_cluster(database);
    if (!name || !cluster || text_equal(name, cluster))
        return database_check(database, error);
    return fail(error, ERROR_CODE_SYSTEM,
                "%s belongs to the cluster \"%s\", not to \"%s\"; set ClusterName back, or give "
                "this cluster its own state folder",
                path, name, cluster);
}

struct database *layout_open_file(const char *path, const char *cluster, struct error *error)
{
    struct database *database = database_open(path, true, error);
    if (database &&
        (layout_check_format(database, path, error) < 0 ||
         check_cluster(database, path, cluster, error) < 0 || migrate(database, error) < 0))
        database_close(&database);
    return database;
}

static int start_logging(struct database *database, struct error *error)
{
    /* The kernel has the pages too, so few are kept; but a large commit is not written twice. */
    database_script(database, "PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -2048;"
                              "PRAGMA cache_spill = 8000; PRAGMA journal_mode = WAL");
    return database_check(database, error);
}

struct database *layout_open(const char *folder, const char *cluster, struct error *error)
{
    FREED char *path = xasprintf("%s/" STORE_FILE, folder);
    struct stat status;
    if (stat(path, &status) < 0) {
        if ((errno == ENOENT ? create(path, cluster, error)
                             : fail_errno(error, "cannot open %s", path)) < 0)
            return NULL;
    } else if (status.st_size == 0) {
        /* SQLite would take it for a new file, and delete the log beside it. */
        error_set(error, ERROR_CODE_SYSTEM, "%s is damaged (it is empty); " DAMAGE_ADVICE, path);
        return NULL;
    }
    struct database *database = layout_open_file(path, cluster, error);
    if (database && start_logging(database, error) < 0)
        database_close(&database);
    return database;
}
