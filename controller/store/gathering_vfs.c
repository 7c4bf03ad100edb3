#include "controller/store/gathering_vfs.h"

#include "schemas/base/buffer.h"

#include <pthread.h>
#include <sqlite3.h>

enum { MOST_GATHERED = 120 << 10 }; /* the usual VFS takes under 128 KiB in a call */

/* It follows the usual VFS's own part of an sqlite3_file. */
struct gatherer {
    const sqlite3_io_methods *usual;
    sqlite3_io_methods methods;
    struct buffer gathered;
    sqlite3_int64 offset;
};

static sqlite3_vfs *usual_vfs, vfs;

static struct gatherer *gatherer_of(sqlite3_file *file)
{
    return (void *)((char *)file + usual_vfs->szOsFile);
}

static int flush(sqlite3_file *file)
{
    struct gatherer *self = gatherer_of(file);
    int size = (int)self->gathered.size;
    self->gathered.size = 0;
    return size ? self->usual->xWrite(file, self->gathered.data, size, self->offset) : SQLITE_OK;
}

static int write_log(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct gatherer *self = gatherer_of(file);
    sqlite3_int64 gathered = (sqlite3_int64)self->gathered.size;
    int result = offset != self->offset + gathered || gathered + size > MOST_GATHERED ? flush(file)
                                                                                      : SQLITE_OK;
    if (result != SQLITE_OK)
        return result;
    if (!self->gathered.size)
        self->offset = offset;
    buffer_add(&self->gathered, data, (size_t)size);
    return SQLITE_OK;
}

#define AFTER_FLUSH(method, file, ...) \
    int result = flush(file);          \
    return result == SQLITE_OK ? gatherer_of(file)->usual->method(file, __VA_ARGS__) : result

static int read_log(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    AFTER_FLUSH(xRead, file, data, size, offset);
}

static int sync_log(sqlite3_file *file, int flags)
{
    AFTER_FLUSH(xSync, file, flags);
}

static int measure_log(sqlite3_file *file, sqlite3_int64 *size)
{
    AFTER_FLUSH(xFileSize, file, size);
}

static int truncate_log(sqlite3_file *file, sqlite3_int64 size)
{
    AFTER_FLUSH(xTruncate, file, size);
}

/* What is left is of a transaction that was never committed. */
static int close_log(sqlite3_file *file)
{
    struct gatherer *self = gatherer_of(file);
    buffer_release(&self->gathered);
    return self->usual->xClose(file);
}

static int open_file(sqlite3_vfs *own, const char *name, sqlite3_file *file, int flags, int *opened)
{
    int result = usual_vfs->xOpen(usual_vfs, name, file, flags, opened);
    /* Without that guarantee SQLite pads a commit, and writes the last of it after the sync. */
    if (result != SQLITE_OK || !(flags & SQLITE_OPEN_WAL) ||
        !(file->pMethods->xDeviceCharacteristics(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE))
        return result;
    struct gatherer *self = gatherer_of(file);
    *self = (struct gatherer){ .usual = file->pMethods, .methods = *file->pMethods };
    self->methods.xWrite = write_log;
    self->methods.xRead = read_log;
    self->methods.xSync = sync_log;
    self->methods.xFileSize = measure_log;
    self->methods.xTruncate = truncate_log;
    self->methods.xClose = close_log;
    file->pMethods = &self->methods;
    return SQLITE_OK;
}

static void register_vfs(void)
{
    usual_vfs = sqlite3_vfs_find(NULL);
    vfs = *usual_vfs;
    vfs.zName = "gathering";
    vfs.szOsFile += (int)sizeof(struct gatherer);
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, 0);
}

const char *gathering_vfs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return vfs.zName;
}
