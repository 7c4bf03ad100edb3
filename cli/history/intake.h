/* Turns what sacct -P printed into requests, which wait in a temporary file. */
#pragma once

#include "cli/command/lines.h"
#include "schemas/base/buffer.h"
#include "schemas/values/sacct_text.h"

#include <stdio.h>

struct intake {
    struct line_reader lines;
    uint64_t jobs, unfinished, orphans;
    uint32_t highest_id;

    struct sacct_header header;
    struct local_name *users, *groups;
    struct arena names;
    FILE *spool;

    /* The request that is being gathered. */
    struct past_run *runs;
    struct step *steps;
    size_t run_count, step_count, bytes;
    enum { FOR_NO_JOB, FOR_LAST_RUN, FOR_UNFINISHED } next_steps;
    const struct job *last_job;
    struct job *carried; /* the last job, once its own request has been written */
    struct arena arena;
    struct buffer encoded;
};

int intake_open(struct intake *intake, bool skips_damage, struct error *error);
void intake_release(struct intake *intake);

int intake_read(struct intake *intake, const char *path, struct error *error);

/* After the last file. Then each request in turn: 1, or 0 at the end, or -1. */
int intake_rewind(struct intake *intake, struct error *error);
int intake_next(struct intake *intake, struct arena *arena, struct history_import *out,
                struct error *error);
