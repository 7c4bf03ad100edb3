/* Columns as rows of a table, from which formats, sort keys, help and JSON are all read.
 *
 * What a command lists is a "row": any struct that holds pointers to the records it shows. */
#pragma once

#include "cli/columns/cell.h"
#include "schemas/messages.h"

/* A field of one of the records that a row points to. */
struct field {
    const struct wire_type *type; /* NULL for no field */
    uint16_t record, offset;
    enum wire_kind kind;
};

// clang-format off
#define FIELD_OF(row, pointer, record, member) \
    { &record##_type, offsetof(struct row, pointer), offsetof(struct record, member), \
      _Generic(((struct record *)0)->member, bool: WIRE_BOOL, uint32_t: WIRE_U32, \
               int32_t: WIRE_I32, uint64_t: WIRE_U64, int64_t: WIRE_I64, \
               const char *: WIRE_STRING, default: WIRE_RECORD) }
// clang-format on

/* A value that is worked out from several fields. Its text may be put together in `scratch`, which
 * is empty at the call. */
struct formula {
    struct cell (*get)(const void *row, struct buffer *scratch);
    const struct field *needs; /* ends with no field; or NULL */
};

#define NEEDS(...) ((const struct field[]){ __VA_ARGS__, { 0 } })

/* Makes a static formula of the function body that follows, which gets `row` and `scratch`. */
#define DEFINE_FORMULA(name, row_type, ...)                                    \
    static struct cell name##_of(const row_type *row, struct buffer *scratch); \
    static struct cell get_##name(const void *row, struct buffer *scratch)     \
    {                                                                          \
        return name##_of(row, scratch);                                        \
    }                                                                          \
    static const struct formula name = { get_##name, __VA_ARGS__ };            \
    static struct cell name##_of(const row_type *row, struct buffer *scratch)

/* With neither field nor formula it is about something that Sluice lacks, and is never set. */
struct column {
    char letter;         /* for -o and --sort, or 0 */
    const char *name;    /* for -O, --sort and sacct's --format, or NULL */
    const char *heading; /* NULL for its name */
    const struct cell_type *type;
    struct field field;
    const struct formula *formula;
    const char *absent; /* printed when the value is not set */
    const char *json;   /* its key, with dots between nested objects; NULL leaves it out */
    const char *help;   /* NULL leaves it out of the help, as for another spelling */
    int width;          /* for sacct: to the right, or if negative to the left */
    size_t only_with;   /* ONLY_WITH: it is blank in rows where that pointer is NULL */
    unsigned traits;    /* for the command that owns the table */
};

/* In a row of a table, one of these stands between the type and the text for an absent value. */
#define FROM(...) .field = __VA_ARGS__, .formula = NULL
#define BY(name) .formula = &(name)
#define NEVER_SET .formula = NULL

#define NIL "(null)"                /* Slurm's word for a text that is not set */
#define LACKED "not used by Sluice" /* the help of a column that is never set */

#define ONLY_WITH(row, pointer) .only_with = (offsetof(struct row, pointer) + 1)

struct column_table {
    const struct column *columns;
    size_t count;
    const char *subject; /* "job", for errors and help */
};

/* These return NULL if there is none. Names ignore case. */
const struct column *column_by_letter(const struct column_table *table, char letter);
const struct column *column_by_name(const struct column_table *table, const char *name);
const struct column *column_by_prefix(const struct column_table *table, const char *prefix);

/* The cell's text lasts until scratch is next used. */
struct cell column_cell(const struct column *column, const void *row, struct buffer *scratch);
/* As it is, control characters included. */
const char *column_text(const struct column *column, const void *row, struct buffer *scratch,
                        enum overflow *overflow);

/* An object with every column that has a key and applies to the row. */
json_t *columns_json(const struct column_table *table, const void *row);
/* Where Slurm's schema does not ask for an empty text or a zero: what is not set is null. */
json_t *columns_json_with_nulls(const struct column_table *table, const void *row);

void columns_print_help(const struct column_table *table);
void columns_print_names(const struct column_table *table);

/* The tags to ask for in a query, so that the controller sends no more than is shown. */
struct wanted_fields {
    const struct wire_type *type;
    uint32_t tags[UINT8_MAX + 1];
    size_t count;
};

/* These pass over the fields of other types. */
void wanted_add_fields(struct wanted_fields *wanted, const struct field *fields);
void wanted_add_column(struct wanted_fields *wanted, const struct column *column);
