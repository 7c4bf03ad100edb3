#include "cli/control/keywords.h"

#include <strings.h>

bool keyword_matches(const struct keyword *keyword, const char *word)
{
    size_t length = strlen(word);
    return length >= keyword->shortest && strncasecmp(word, keyword->name, length) == 0;
}

const void *keyword_find(const void *rows, size_t count, size_t row_size, const char *word)
{
    for (size_t i = 0; i < count; i++) {
        const void *row = (const char *)rows + i * row_size;
        if (keyword_matches(row, word))
            return row;
    }
    return NULL;
}

struct words words_from(int argc, char **argv, int first)
{
    return (struct words){ (const char *const *)argv + first, (size_t)(argc - first) };
}

const char *words_take(struct words *words)
{
    if (words->count == 0)
        return NULL;
    words->count--;
    return *words->items++;
}

int words_expect_end(const struct words *words, const char *verb, struct error *error)
{
    if (words->count > 0)
        return fail(error, ERROR_CODE_INVALID,
                    "too many arguments for keyword:%s; leave out \"%s\"", verb, words->items[0]);
    return 0;
}

struct assignment assignment_of(const char *word, struct arena *arena)
{
    size_t length = strcspn(word, "=");
    if (!word[length])
        return (struct assignment){ .key = word };
    struct assignment assignment = { .value = word + length + 1 };
    if (length > 0 && strchr("+-", word[length - 1]))
        assignment.sign = word[--length] == '+' ? 1 : -1;
    assignment.key = arena_strndup(arena, word, length);
    return assignment;
}

struct assignment words_take_assignment(struct words *words, struct arena *arena)
{
    struct assignment given = assignment_of(words_take(words), arena);
    if (!given.value && words->count > 0 && !strchr(words->items[0], '='))
        given.value = words_take(words);
    return given;
}

int fail_not_yet(struct error *error, const char *kind, const char *name)
{
    return fail(error, ERROR_CODE_UNSUPPORTED, "\"%s\" is a Slurm %s that Sluice does not have yet",
                name, kind);
}
