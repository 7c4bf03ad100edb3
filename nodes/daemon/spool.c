#include "nodes/daemon/spool.h"

#include "nodes/processes/spool_files.h"
#include "schemas/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Users pass through it to their scripts, and cannot list it. */
enum { SPOOL_MODE = 0711 };

static const char *const suffixes[] = { SPOOL_SOCKET, SPOOL_SCRIPT, SPOOL_END };

static int claim(int fd, const char *path, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error, "cannot examine the spool %s", path);
    if (status.st_uid != geteuid() || (status.st_mode & S_IWOTH))
        return fail(error, ERROR_CODE_DENIED,
                    "the spool %s must belong to uid %u, and others must not be able to write to "
                    "it; give the daemon a folder of its own",
                    path, geteuid());
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? fail(error, ERROR_CODE_INVALID,
                          "another daemon uses the spool %s; give each node its own", path)
                   : fail_errno(error, "cannot lock the spool %s", path);
    if (fchmod(fd, SPOOL_MODE) < 0 || fchdir(fd) < 0)
        return fail_errno(error, "cannot use the spool %s", path);
    return 0;
}

int spool_enter(const char *path, struct error *error)
{
    if (mkdir(path, SPOOL_MODE) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make the spool %s", path);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot open the spool %s", path);
    if (claim(fd, path, error) < 0)
        close_fd(&fd);
    return fd;
}

char *spool_trouble(void)
{
    enum { LEAST_KIB = 1024, LEAST_FILES = 16 };
    struct statvfs disk;
    if (statvfs(".", &disk) < 0)
        return NULL;
    uintmax_t blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    uintmax_t kib = disk.f_flag & ST_RDONLY ? 0 : blocks * disk.f_frsize / 1024;
    /* A filesystem that sets no limit has a total of zero. */
    if (disk.f_blocks && kib < LEAST_KIB)
        return xasprintf("Low spool space (found %juK, needed %dK)", kib, LEAST_KIB);
    if (disk.f_files && disk.f_favail < LEAST_FILES)
        return xasprintf("Low spool inodes (found %ju, needed %d)", (uintmax_t)disk.f_favail,
                         LEAST_FILES);
    return NULL;
}

enum handover spool_handover(uint64_t serial)
{
    struct stat status;
    if (stat(spool_name(serial, SPOOL_SOCKET).text, &status) < 0)
        return errno == ENOENT ? HANDOVER_UNRECORDED : HANDOVER_TAKEN;
    return (status.st_mode & ALLPERMS) == SOCKET_MODE_OFFERED ? HANDOVER_OFFERED : HANDOVER_TAKEN;
}

void spool_remove_step(uint64_t serial)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        unlink(spool_name(serial, suffixes[i]).text);
}

void spool_remove_run(uint64_t serial)
{
    /* The run's own file goes last, since a new daemon finds the others by it. */
    static const char *const of_run[] = { SPOOL_PROLOG, SPOOL_PLUGINS, SPOOL_EPILOG, SPOOL_RUN };
    for (size_t i = 0; i < COUNT_OF(of_run); i++)
        unlink(spool_name(serial, of_run[i]).text);
}

void spool_walk(spool_visitor *visit, void *context)
{
    DIR *spool = opendir(".");
    if (!spool)
        return;
    for (const struct dirent *entry; (entry = readdir(spool));) {
        const char *rest = entry->d_name;
        uint64_t serial;
        if (text_scan_u64(&rest, &serial) && *rest == '.')
            visit(context, serial, rest + 1);
    }
    closedir(spool);
}

static void remove_files(void *context, uint64_t serial, const char *suffix)
{
    spool_remove_step(serial);
    spool_remove_run(serial);
}

void spool_remove_all_steps(void)
{
    spool_walk(remove_files, NULL);
}
