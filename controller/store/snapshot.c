#include "controller/store/snapshot.h"

#include "controller/store/lineage.h"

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
    if (database_check(source, error) < 0)
        return -1;
    database_copy(source, target);
    return database_check(target, error);
}
