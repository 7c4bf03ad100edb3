/* Reads a long text line by line: a file, plain or gzipped, or standard input for -. */
#pragma once

#include "schemas/base/error.h"

struct line_reader {
    /* Gets each line that is not blank. Its error is given the source and the line's number. */
    int (*take)(struct line_reader *reader, const char *line, struct error *error);
    bool skips_damage; /* warn of a line that it refuses, and go on */
    bool has_begun;    /* `take` sets it once it knows the format; until then nothing is skipped */
    size_t damaged;
};

const char *lines_source_name(const char *path);
int lines_read(struct line_reader *reader, const char *path, struct error *error);
