/* An archive: pieces that are each a mark, a size and an encoded history_import. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* Makes the file if it is missing. The piece is on disk at the return. One that a crash cut short
 * is written over, since what it held was not purged. */
int archive_file_add(const char *path, const struct history_import *piece, struct error *error);

/* Reads the piece at `*offset` in place of what `out` held, and moves on. Returns 1, or 0 at the
 * end, or -1. */
int archive_file_next(int fd, const char *path, int64_t *offset, struct buffer *out,
                      struct error *error);
