/* The words of scontrol and sacctmgr: keywords in any case and cut short, and KEY=value. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* The first member of every row of a table of verbs, entities or keys. */
struct keyword {
    const char *name;
    size_t shortest; /* the fewest letters that stand for it */
};

bool keyword_matches(const struct keyword *keyword, const char *word);

/* The first row that the word stands for, or NULL. */
#define KEYWORD_FIND(rows, word) \
    ((__typeof__(&*(rows)))keyword_find((rows), COUNT_OF(rows), sizeof *(rows), (word)))
const void *keyword_find(const void *rows, size_t count, size_t row_size, const char *word);

/* The words of a command that have yet to be read. */
struct words {
    const char *const *items;
    size_t count;
};

struct words words_from(int argc, char **argv, int first);
const char *words_take(struct words *words); /* NULL when there are no more */
int words_expect_end(const struct words *words, const char *verb, struct error *error);

/* KEY, KEY=value, KEY+=value or KEY-=value. */
struct assignment {
    const char *key;
    const char *value; /* NULL if there is no equals sign */
    int sign;          /* 1 for +=, -1 for -=, else 0 */
};

struct assignment assignment_of(const char *word, struct arena *arena);

/* Takes KEY=value, or KEY and then its value if the next word has no equals sign. */
struct assignment words_take_assignment(struct words *words, struct arena *arena);

/* For a verb, entity or key that Slurm has. `kind` is which of those it is. */
int fail_not_yet(struct error *error, const char *kind, const char *name);
