/* One record of scontrol show: KEY=value pairs on indented lines, or all on one. */
#pragma once

#include "schemas/base/buffer.h"

struct record {
    bool one_line;
    const char *separator; /* goes before the next pair */
    struct buffer text;
};

struct record record_begin(bool one_line);
void record_next_line(struct record *record);
/* Prints it, with a blank line after it unless it is on one line, and releases it. */
void record_end(struct record *record);

/* Adds the key and its equals sign. What the caller adds to the buffer must be printable. */
struct buffer *record_key(struct record *record, const char *key);

/* One or more pairs, whose control characters are escaped. */
void record_add(struct record *record, const char *format, ...) PRINTF_LIKE(2, 3);
void record_add_time(struct record *record, const char *key, int64_t time, const char *if_zero);
void record_add_minutes(struct record *record, const char *key, uint32_t minutes);
/* A line of its own, or nothing if the text is empty. */
void record_add_optional_line(struct record *record, const char *key, const char *text);

const char *text_or(const char *text, const char *if_empty);
const char *text_or_null(const char *text); /* "(null)" if it is empty */
