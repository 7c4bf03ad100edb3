#include "nodes/step/user/copy.h"

#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lz4frame.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct content {
    int fd;
    LZ4F_dctx *context; /* NULL if it comes as it is */
    size_t start, end;  /* of what is left in packed */
};

static void content_release(struct content *content)
{
    LZ4F_freeDecompressionContext(content->context);
}

/* As read(2), where a damaged frame is the end. */
static ssize_t content_read(struct content *content, char *out, size_t room)
{
    static char packed[MAX_CHUNK];
    if (!content->context)
        return read(content->fd, out, room);
    for (;;) {
        size_t made = room, taken = content->end - content->start;
        if (LZ4F_isError(LZ4F_decompress(content->context, out, &made, packed + content->start,
                                         &taken, NULL)))
            return 0;
        content->start += taken;
        if (made)
            return (ssize_t)made;
        if (content->start < content->end)
            continue;
        ssize_t got = read(content->fd, packed, sizeof packed);
        if (got <= 0)
            return got;
        content->start = 0;
        content->end = (size_t)got;
    }
}

static int fill(int fd, const struct file_copy *file, int input, struct error *error)
{
    static char chunk[MAX_CHUNK];
    fcntl(input, F_SETPIPE_SZ, 2 * MAX_CHUNK);
    OWNED(content_release) struct content content = { .fd = input };
    if (file->compressed &&
        LZ4F_isError(LZ4F_createDecompressionContext(&content.context, LZ4F_VERSION)))
        return fail(error, ERROR_CODE_SYSTEM, "there is no memory to unpack %s", file->path);
    for (uint64_t left = file->size; left > 0;) {
        ssize_t got = content_read(&content, chunk, left < sizeof chunk ? left : sizeof chunk);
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
    FREED char *folder = xstrndup(file->path, (size_t)folder_length);
    struct stat made;
    /* Whoever can write to a folder of libraries decides what the program runs. */
    if (file->make_folder && mkdir(folder, S_IRWXU) < 0 &&
        (lstat(folder, &made) < 0 || made.st_uid != geteuid()))
        return fail(error, ERROR_CODE_SYSTEM, "cannot make %s a folder of your own", folder);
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
