/* Lengths of time, as Slurm reads and writes them. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S; UNLIMITED, INFINITE and -1 give INFINITE32. Minutes are
 * rounded up. Zero stays zero: what it means is the caller's affair. */
int duration_parse_seconds(const char *text, uint32_t *seconds, struct error *error);
int duration_parse_minutes(const char *text, uint32_t *minutes, struct error *error);

/* NULL, or a warning for a time that is bare minutes and large enough to be meant as seconds. */
const char *duration_doubt(const char *text, struct arena *arena);

enum duration_style {
    DURATION_SHORT, /* 5:00, 1:30:00, 1-00:00:00: squeue and sinfo */
    DURATION_FULL,  /* 00:05:00, 1-00:00:00: scontrol and sacct */
};

void duration_format(uint64_t seconds, enum duration_style style, struct buffer *out);
/* INFINITE32 is written as UNLIMITED. */
void duration_format_minutes(uint32_t minutes, enum duration_style style, struct buffer *out);
