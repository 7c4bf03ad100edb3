/* The files that settings are read from: those on disk, which are noted as they are read, or the
 * copies that a stored version holds. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

struct sources {
    struct arena *arena;                   /* for what is noted */
    const struct settings_version *stored; /* NULL for the disk */
    struct settings_file *files;           /* read so far; for free() */
    size_t count;
};

/* True too for a file that is there and cannot be read, so that reading it says why. */
bool sources_have(const struct sources *sources, const char *path);
/* Adds the file's text to `out`, which is empty. */
int sources_read(struct sources *sources, const char *path, size_t limit, struct buffer *out,
                 struct error *error);
void sources_note(struct sources *sources, const char *path, struct bytes text);

bool versions_have_same_files(const struct settings_version *a, const struct settings_version *b);
