#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int file_read_fd(int fd, const char *name, size_t limit, struct buffer *out, struct error *error)
{
    for (size_t total = 0; total <= limit;) {
        char *end = buffer_reserve(out, 4096);
        ssize_t got = read(fd, end, out->capacity - out->size);
        if (got == 0)
            return 0;
        if (got > 0) {
            out->size += (size_t)got;
            total += (size_t)got;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
        } else if (errno != EINTR) {
            return fail_errno(error, "cannot read %s", name);
        }
    }
    return fail(error, ERROR_CODE_INVALID, "%s is larger than the limit of %zu bytes", name, limit);
}

int file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    OWNED(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", path);
    return file_read_fd(fd, path, limit, out, error);
}

int file_replace(const char *path, struct bytes content, mode_t mode, struct error *error)
{
    FREED char *draft = xasprintf("%s.XXXXXX", path);
    OWNED(close_fd) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot write %s", path);
    if (fchmod(fd, mode) < 0 || write_all(fd, content.data, content.size) < 0 ||
        rename(draft, path) < 0) {
        error_set_errno(error, "cannot write %s", path);
        unlink(draft);
        return -1;
    }
    return 0;
}

int file_sync(const char *path)
{
    OWNED(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fsync(fd);
}

int file_rename_durably(const char *draft, const char *path, struct error *error)
{
    FREED char *copy = xstrdup(path);
    if (file_sync(draft) < 0 || rename(draft, path) < 0 || file_sync(dirname(copy)) < 0)
        return fail_errno(error, "cannot write %s", path);
    return 0;
}

int write_all(int fd, const void *data, size_t size)
{
    for (const char *at = data; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return -1;
        }
    }
    return 0;
}
