/* The text of slurm.conf as lines of Key=value pairs, with comments, continuations and Include. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"
#include "schemas/settings/sources.h"

struct place {
    const char *file;
    unsigned line; /* zero for what came from scontrol */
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
    struct sources *sources; /* the reading's: every file must come from there, never past it */
    const char *const *cluster_name; /* for %c in an Include; read when that is reached */
    bool (*is_key)(const char *word);
    int (*take)(void *context, const struct line *line, struct error *error);
    void *context;
    struct findings *findings; /* if set, gets the mistakes in lines, and the reading goes on */
    struct buffer *copy; /* if set, gets the text, with each included file written out in place */

    size_t files, bytes; /* read so far */
};

int lines_read_file(struct line_reader *reader, const char *path, struct error *error);
/* A file such as gres.conf in the folder of `conf`. It may be missing or empty. */
int lines_read_beside(struct line_reader *reader, const char *conf, const char *name,
                      struct error *error);
int lines_read_text(struct line_reader *reader, const char *text, const char *name,
                    struct error *error);

void error_add_place(struct error *error, struct place place);

/* Puts the file and line before the error that is there, or before a new one. Both are -1. */
#define fail_within_place(error, place) (error_add_place(error, place), failed())
#define fail_at(error, place, ...) \
    (error_set(error, ERROR_CODE_INVALID, __VA_ARGS__), fail_within_place(error, place))
