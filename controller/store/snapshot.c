#include "controller/store/snapshot.h"

#include "broker/runtime/log.h"
#include "controller/store/lineage.h"
#include "schemas/base/file.h"

#include <fcntl.h>
#include <unistd.h>

void snapshot_remove(const char *path)
{
    static const char *const suffixes[] = { "", "-wal", "-shm", "-journal" };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        FREED char *file = xasprintf("%s%s", path, suffixes[i]);
        unlink(file);
    }
}

static int write_copy(struct database *source, const char *path, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || close(fd) < 0)
        return fail_errno(error, "cannot make %s", path);
    OWNED(database_close) struct database *copy = database_open(path, true, error);
    if (!copy)
        return -1;
    database_copy(source, copy);
    database_script(copy, "PRAGMA journal_mode = DELETE");
    return database_check(copy, error);
}

int snapshot_take(struct database *source, const char *path, struct error *error)
{
    snapshot_remove(path);
    if (write_copy(source, path, error) == 0)
        return 0;
    snapshot_remove(path);
    return -1;
}

/* Not if it is blank, or only behind: its copy would take the place of one that matters. */
static bool may_hold_more(struct database *old, struct database *next)
{
    struct position own = lineage_position(old), other = lineage_position(next);
    if (!own.stamp)
        return database_integer(old, "SELECT EXISTS (SELECT 1 FROM jobs)");
    return own.stamp != other.stamp || own.commits > other.commits;
}

static int keep_replaced(struct database *old, struct error *error)
{
    FREED char *kept = xasprintf("%s.replaced", sqlite3_db_filename(database_handle(old), "main"));
    FREED char *draft = xasprintf("%s.part", kept);
    if (snapshot_take(old, draft, error) < 0 || file_rename_durably(draft, kept, error) < 0) {
        snapshot_remove(draft);
        return -1;
    }
    log_warning("the other controller's store replaces this one's, which is kept as %s "
                "(only the latest is); if jobs are missing, `sluice restore` that file",
                kept);
    return 0;
}

int snapshot_install(const char *path, struct database *target, struct error *error)
{
    FREED struct reign *reign = lineage_reign(target);
    FREED char *cluster = layout_cluster(target);
    if (database_check(target, error) < 0)
        return -1;
    OWNED(database_close) struct database *source = layout_open_file(path, cluster, error);
    if (!source)
        return -1;
    lineage_put_reign(source, reign);
    bool is_worth_keeping = may_hold_more(target, source);
    if (database_check(source, error) < 0 || database_check(target, error) < 0 ||
        (is_worth_keeping && keep_replaced(target, error) < 0))
        return -1;
    database_copy(source, target);
    return database_check(target, error);
}
