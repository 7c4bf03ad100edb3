/* Whole files, and writes that finish. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

#include <sys/types.h>

/* These add to `out`, and fail on more than `limit` bytes. `name` is for the error. */
int file_read(const char *path, size_t limit, struct buffer *out, struct error *error);
int file_read_fd(int fd, const char *name, size_t limit, struct buffer *out, struct error *error);

/* Writes beside the path and renames, so that a reader sees the old content or the new. */
int file_replace(const char *path, struct bytes content, mode_t mode, struct error *error);

/* Puts a file, or a folder's list of names, on the disk. Returns -1 with errno set. */
int file_sync(const char *path);
/* Renames, so that after a power cut the path has the old content or the new. */
int file_rename_durably(const char *draft, const char *path, struct error *error);

/* Waits if it must, even on a descriptor that does not block. Returns -1 with errno set. */
int write_all(int fd, const void *data, size_t size);
