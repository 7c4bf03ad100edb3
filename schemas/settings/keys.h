/* The keys of slurm.conf: a row for each, in a table for each kind of line. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/settings/findings.h"
#include "schemas/settings/settings.h"

enum { LAST_JOB_ID = (1 << 26) - 1 }; /* the bits above it name a federation's cluster */

enum standing {
    KEY_HONOURED,
    KEY_NOT_NEEDED, /* it sets up a part of Slurm that Sluice does without; notes.c says why */
    KEY_NOT_BUILT,  /* it draws a warning, unless it asks for what Sluice does anyway */
};

/* One value on its way into a record. */
struct assignment {
    struct settings *settings;
    const struct key *key;
    struct place place;
    const char *value;
    void *record, *field;
    bool is_on_many_lines; /* as a node's keys are */
    struct buffer *judged; /* the items on which its parser has given a verdict */
};

struct value_type {
    int (*parse)(const struct assignment *assignment, struct error *error);
    void (*show)(const void *field, struct buffer *out); /* NULL: as it was written */
};

struct key {
    const char *name;
    const char *aliases; /* older names, with commas */
    const struct value_type *type;
    size_t offset;        /* of its field; without one, its type is given the whole record */
    const char *fallback; /* the default; of a key that is not built, what Sluice does */
    const char *harmless; /* other items, with commas, that ask nothing of Sluice */
    const char
        *lacking; /* items of an honoured key that are not supported; its type never sees them */
    const char *unit;
    uint32_t min, max;
    enum standing standing;
    bool secret;  /* never shown */
    bool is_late; /* its type needs other keys, and sees only its last value, after the last line */
};

struct key_table {
    const char *line_kind; /* for messages: "a NodeName line" */
    const struct key *keys;
    size_t count;
};

extern const struct key_table cluster_keys, node_keys, down_node_keys, node_set_keys,
    partition_keys;

/* For rows: the field of a record that a key fills, checked against the key's type. */
#define KEY_FIELD(record, field, c_type, value_type)                       \
    .type = &(value_type), .offset = _Generic(((record *)0)->field, c_type \
                                              : offsetof(record, field))
#define NUMBER_IN(record, field, least, most) \
    KEY_FIELD(record, field, uint32_t, number_value), .min = (least), .max = (most)
#define TEXT_IN(record, field) KEY_FIELD(record, field, const char *, text_value)
#define FLAG_IN(record, field) KEY_FIELD(record, field, bool, flag_value)
#define SIZE_IN(record, field) KEY_FIELD(record, field, uint64_t, size_value)
#define NOT_NEEDED .standing = KEY_NOT_NEEDED
#define NOT_BUILT .standing = KEY_NOT_BUILT

extern const struct value_type number_value; /* UNLIMITED too, if max is INFINITE32 */
extern const struct value_type text_value;
extern const struct value_type hostlist_value; /* left folded, and checked when it is expanded */
extern const struct value_type gres_list_value, tracked_tres_value;
extern const struct value_type flag_value, yes_no_value; /* shown as 1, or as Yes */
extern const struct value_type size_value;               /* UNLIMITED is zero */

const struct key *key_find(const struct key_table *table, const char *name); /* or NULL */
bool key_is_known(const char *name);                                         /* in any table */
/* As key_find, with an error that suggests what was meant. */
const struct key *key_require(const struct key_table *table, const struct pair *pair,
                              struct error *error);

/* Whether the value does what it says. */
bool key_takes_effect(const struct key *key, const char *value);
/* Those of its items that do, or NULL. */
const char *key_value_in_force(const struct key *key, const char *value, struct arena *arena);
/* Gives the verdict on a value that has been parsed, and warns if it is not supported. */
void key_judge(const struct assignment *assignment);

/* An empty value means the default. Warns if the value has no effect. */
int key_assign(struct settings *settings, const struct key *key, const struct pair *pair,
               void *record, struct error *error);
int keys_assign_line(struct settings *settings, const struct key_table *table,
                     const struct line *line, void *record, struct error *error);
void keys_assign_defaults(struct settings *settings, const struct key_table *table, void *record);

/* The place of the word in a list with commas, in any case, or -1. */
int place_in_list(const char *word, size_t length, const char *list);
/* For parsers: the place of the word among the choices, in any case, or -1 with an error. */
int choose_word(const char *word, const char *choices_with_commas, struct error *error);
bool looks_like_one_of(const char *word, const char *choices_with_commas); /* but for a slip */
/* For lists in which Slurm passes over what it does not know. Such an item is not supported, and
 * is ITEM_UNKNOWN, unless it looks like a slip for one of the choices. */
enum { ITEM_UNKNOWN = INT16_MAX };
int choose_item(const struct assignment *assignment, const char *item,
                const char *choices_with_commas, struct error *error);
/* Turns the error about one item into a warning, for an item that then keeps its default. */
void warn_of_default(const struct assignment *assignment, const char *item,
                     const struct error *error);
/* For a path that a site can do without. If it is not absolute it draws a warning, and is dropped.
 */
int parse_optional_path(const struct assignment *assignment, struct error *error);
/* Warns that the value, or one item of it, has no effect; notes.c says what follows from that. */
void warn_not_built(const struct assignment *assignment, const char *item);
void warn_at(struct settings *settings, struct place place, const char *format, ...)
    PRINTF_LIKE(3, 4);
