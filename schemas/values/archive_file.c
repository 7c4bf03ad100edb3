#include "schemas/values/archive_file.h"

#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "SluiceA1"

struct piece_head {
    char mark[sizeof MARK - 1];
    uint32_t size; /* big-endian */
};

/* The size of the piece at this offset, or -1 if none begins there. */
static int64_t size_at(int fd, int64_t offset)
{
    struct piece_head head;
    if (pread(fd, &head, sizeof head, offset) != sizeof head ||
        memcmp(head.mark, MARK, sizeof head.mark) != 0 || be32toh(head.size) > MAX_MESSAGE)
        return -1;
    return be32toh(head.size);
}

/* A crash leaves part of a head, or a head with too little after it. */
static int64_t end_of_whole_pieces(int fd, int64_t file_size)
{
    const int64_t head_size = sizeof(struct piece_head);
    int64_t offset = 0;
    while (offset + head_size <= file_size) {
        int64_t size = size_at(fd, offset);
        if (size < 0)
            return -1;
        if (offset + head_size + size > file_size)
            break;
        offset += head_size + size;
    }
    return offset;
}

static int sync_folder_of(const char *path)
{
    FREED char *copy = xstrdup(path);
    return file_sync(dirname(copy));
}

int archive_file_add(const char *path, const struct history_import *piece, struct error *error)
{
    OWNED(close_fd) int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "cannot open the archive %s", path);
    int64_t end = end_of_whole_pieces(fd, status.st_size);
    if (end < 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return fail(error, ERROR_CODE_SYSTEM,
                    "%s is damaged, or no archive of this controller's; move it away", path);
    SCOPED_BUFFER(encoded);
    wire_encode(&history_import_type, piece, &encoded);
    struct piece_head head = { .size = htobe32((uint32_t)encoded.size) };
    memcpy(head.mark, MARK, sizeof head.mark);
    if (ftruncate(fd, end) < 0 || write_all(fd, &head, sizeof head) < 0 ||
        write_all(fd, encoded.data, encoded.size) < 0 || fsync(fd) < 0 ||
        (end == 0 && sync_folder_of(path) < 0))
        return fail_errno(error, "cannot write the archive %s", path);
    return 0;
}

int archive_file_next(int fd, const char *path, int64_t *offset, struct buffer *out,
                      struct error *error)
{
    ssize_t probed = pread(fd, &(char){ 0 }, 1, *offset);
    if (probed <= 0)
        return probed < 0 ? fail_errno(error, "cannot read %s", path) : 0;
    int64_t size = size_at(fd, *offset), start = *offset + (int64_t)sizeof(struct piece_head);
    out->size = 0;
    if (size < 0 && *offset == 0)
        return fail(error, ERROR_CODE_INVALID,
                    "%s is no archive of Sluice; for Slurm's history, see sluice import --help",
                    path);
    if (size < 0 || pread(fd, buffer_reserve(out, (size_t)size), (size_t)size, start) != size)
        return fail(error, ERROR_CODE_INVALID, "%s is damaged or cut short after byte %" PRId64,
                    path, *offset);
    out->size = (size_t)size;
    *offset = start + size;
    return 1;
}
