/* One value in a table, and the types that know how to print it, sort it and write it as JSON. */
#pragma once

#include "schemas/base/buffer.h"

#include <jansson.h>

#define CELL_INFINITE INT64_MAX

/* A zeroed cell is not set. */
struct cell {
    const char *text; /* in a numeric cell it is printed in the number's place */
    int64_t number;
    bool set;
};

/* What becomes of a value that is wider than its column. */
enum overflow {
    OVERFLOW_CUT,          /* ends in + where the layout marks cuts */
    OVERFLOW_CUT_UNMARKED, /* scripts cut a time short to get its date */
    OVERFLOW_KEEP,         /* a number without its last digits would be a lie */
};

struct cell_type {
    void (*print)(int64_t number, struct buffer *out); /* NULL for text */
    int (*compare)(const struct cell *a, const struct cell *b);
    json_t *(*json)(const struct cell *cell);
    enum overflow overflow;
};

/* "Optional" is Slurm's JSON for a number: an object with set, infinite and number. */
extern const struct cell_type cell_text, /* by its bytes */
    cell_words,                          /* with commas; an array in JSON */
    cell_hosts,                          /* sorted as people count */
    cell_number,                         /* in decimal */
    cell_optional,                       /* a number, or UNLIMITED */
    cell_real,                           /* from real_cell */
    cell_flag,                           /* 0 or 1; a boolean in JSON */
    cell_status,                         /* from wait(2), as a number */
    cell_exit_code,                      /* from wait(2), as CODE:SIGNAL */
    cell_time,                           /* optional; sorted last if not set */
    cell_date,                           /* a time that is a plain number in JSON */
    cell_seconds,                        /* 1:30 */
    cell_minutes,                        /* 1:30:00; optional */
    cell_elapsed;                        /* seconds, as 00:01:30 */

static inline struct cell text_cell(const char *text)
{
    return (struct cell){ .text = text, .set = text != NULL };
}

static inline struct cell number_cell(int64_t number)
{
    return (struct cell){ .number = number, .set = true };
}

/* Prints as the text, and sorts as the number. */
static inline struct cell spelled_cell(int64_t number, const char *text)
{
    return (struct cell){ .text = text, .number = number, .set = true };
}

/* From a field of a message, in which zero means "not set". */
static inline struct cell optional_cell(int64_t number)
{
    return (struct cell){ .number = number, .set = number != 0 };
}

struct cell limit_cell(uint32_t limit); /* likewise, and INFINITE32 is infinite */

/* The first name of a folded list, by which cell_hosts sorts, without unfolding the rest. */
void hosts_add_first(const char *folded, struct buffer *out);

/* Never fails: NULL is empty, and each byte that is not UTF-8 becomes U+FFFD. */
json_t *json_text(const char *text);
json_t *json_text_or_null(const char *text);
json_t *json_texts(const char *const *texts, size_t count); /* an array */
json_t *json_words(const char *with_commas);                /* likewise */
json_t *json_count(uint64_t count);                         /* at most INT64_MAX */
json_t *json_number_or_null(int64_t number);                /* null for zero */
/* Takes the value. Dots in the path part nested objects. */
void json_set_at_path(json_t *object, const char *path, json_t *value);

/* How amounts of memory are written. */
struct units {
    char unit;       /* K, M, G, T or P for all amounts; or 0 */
    bool no_convert; /* without a unit: stay in the unit that the amount came in */
};

/* `unit` is that of the amount, or 0 for bytes. By default 2048M is 2G and 1536M is 1.50G. */
void amount_format(uint64_t amount, char unit, struct units units, struct buffer *out);
