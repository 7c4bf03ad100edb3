/* Reads what Slurm's `sacct -P` or `sacct -p` prints, with any fields in any order. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum { MAX_SACCT_FIELDS = 256, MAX_SACCT_DELIMITER = 16 };

struct sacct_header {
    char delimiter[MAX_SACCT_DELIMITER];
    size_t count;
    uint8_t fields[MAX_SACCT_FIELDS]; /* by column */
};

/* A step's line has `step`, and of `job` only the ids. */
struct sacct_line {
    bool is_step;
    struct job job;
    struct step step;
};

/* Lines may end in a newline. Errors name the field, and leave the line's number to the caller. */
int sacct_header_parse(const char *line, struct sacct_header *out, struct error *error);
bool sacct_header_has(const struct sacct_header *header, const char *field_name);
/* As where the outputs of several commands have been joined. */
bool sacct_line_is_header(const char *line);

/* Times are local, or seconds since 1970. The job has a spec, and a placement if it started, in
 * which its CPUs and memory are dealt evenly to its nodes. Without JobIDRaw, the tasks of an array
 * all have the array's id. Without UID or GID, those are INFINITE32. */
int sacct_line_parse(const struct sacct_header *header, const char *line, struct arena *arena,
                     struct sacct_line *out, struct error *error);
