/* The text of slurm.conf as lines of Key=value pairs, with comments, continuations and Include. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

struct place {
    const char *file;
    unsigned line;
};

struct pair {
    const char *key, *value;
    struct place place;
};

/* Never empty. The pairs are borrowed; their texts are the arena's. */
struct line {
    const struct pair *pairs;
    size_t count;
};

struct line_reader {
    struct arena *arena;
    const char *const *cluster_name; /* for %c in an Include; read when that is reached */
    bool (*is_key)(const char *word);
    int (*take)(void *context, const struct line *line, struct error *error);
    void *context;
    struct buffer *copy; /* if set, gets the text, with each included file written out in place */

    size_t files, bytes; /* read so far */
};

int lines_read_file(struct line_reader *reader, const char *path, struct error *error);
int lines_read_text(struct line_reader *reader, const char *text, const char *name,
                    struct error *error);

/* Puts the file and line before the error that is there, or before a new one. Both are -1. */
#define fail_within_place(error, place) fail_within(error, "%s:%u", (place).file, (place).line)
#define fail_at(error, place, ...) \
    (error_set(error, ERROR_CODE_INVALID, __VA_ARGS__), fail_within_place(error, place))
