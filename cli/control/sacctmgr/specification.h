/* The words that follow an entity, and the subjects that they choose. */
#pragma once

#include "cli/control/sacctmgr/attributes.h"

struct clauses {
    struct clause *items;
    size_t count;
};

struct specification {
    enum entity entity;
    struct clauses where, set;
    unsigned options; /* enum option */
    const char *format, *start, *end;
    int64_t since, until; /* those two, once they have been read */
};

enum purpose_of_words { TO_CHOOSE, TO_ADD, TO_MODIFY };

/* To add, the keys that name things count as `where`, and the rest as `set`. */
int specification_read(struct edit *edit, enum entity entity, enum purpose_of_words purpose,
                       struct words words, struct specification *out, struct error *error);
const char *unquoted(const char *text, struct arena *arena);

/* The value as the attribute would print it, so that MaxWall=90 finds 01:30:00. */
const char *as_printed(const struct subject *subject, const struct clause *clause,
                       struct buffer *scratch);

/* All the names that `where` gives for one key. */
struct name_list specification_names(struct edit *edit, const struct specification *specification,
                                     enum naming naming);
bool specification_accepts(const struct specification *specification,
                           const struct subject *subject);

struct subjects {
    struct subject *items;
    size_t count;
};

/* For accounts, users and clusters: each of their associations that fits, in the order of the
 * tree, and then each account or user that fits and has none of those. */
struct subjects choose_subjects(struct edit *edit, const struct specification *specification);
