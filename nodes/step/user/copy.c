#include "nodes/step/user/copy.h"

#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int fill(int fd, const struct file_copy *file, int input, struct error *error)
{
    static char chunk[MAX_CHUNK];
    fcntl(input, F_SETPIPE_SZ, 2 * MAX_CHUNK);
    for (uint64_t left = file->size; left > 0;) {
        ssize_t got = read(input, chunk, left < sizeof chunk ? left : sizeof chunk);
        if (got <= 0)
            return fail(error, ERROR_CODE_INVALID,
                        "%s: the copy ended after %" PRIu64 " of %" PRIu64 " bytes", file->path,
                        file->size - left, file->size);
        if (write_all(fd, chunk, (size_t)got) < 0)
            return fail_errno(error, "cannot write %s", file->path);
        left -= (uint64_t)got;
    }
    struct timespec times[] = { { .tv_sec = file->access_time }, { .tv_sec = file->modify_time } };
    if (fchmod(fd, file->mode) < 0 || (file->preserve && futimens(fd, times) < 0))
        return fail_errno(error, "cannot set the mode and times of %s", file->path);
    return 0;
}

static int fail_as_existing(const struct file_copy *file, struct error *error)
{
    return fail(error, ERROR_CODE_INVALID, "%s: File exists; --force replaces it", file->path);
}

static int publish(const char *draft, const struct file_copy *file, struct error *error)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, file->path, file->force ? 0 : RENAME_NOREPLACE) == 0)
        return 0;
    /* NFS has no RENAME_NOREPLACE. */
    if (errno == EINVAL && !file->force && link(draft, file->path) == 0) {
        unlink(draft);
        return 0;
    }
    return errno == EEXIST ? fail_as_existing(file, error)
                           : fail_errno(error, "cannot write %s", file->path);
}

int copy_receive(const struct file_copy *file, int input, struct error *error)
{
    struct stat status;
    if (!file || file->path[0] != '/')
        return fail(error, ERROR_CODE_INVALID, "a copy needs the absolute path of a file");
    if (lstat(file->path, &status) == 0) {
        if (!file->force)
            return fail_as_existing(file, error);
        if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
            return fail(error, ERROR_CODE_INVALID,
                        "%s is not a regular file, so it is not replaced; name another",
                        file->path);
    }

    int folder_length = (int)(strrchr(file->path, '/') - file->path);
    FREED char *draft = xasprintf("%.*s/.sbcast.XXXXXX", folder_length, file->path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot write %s", file->path);
    int result = fill(fd, file, input, error);
    if (close(fd) < 0 && result == 0)
        result = fail_errno(error, "cannot write %s", file->path);
    if (result == 0)
        result = publish(draft, file, error);
    if (result < 0)
        unlink(draft);
    return result;
}
