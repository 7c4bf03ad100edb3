#include "cli/submit/words.h"

#include <ctype.h>

static bool ends_line(char character, const struct word_rules *rules)
{
    return !character || (character == '#' && rules->comments);
}

/* Copies one word to *store, with a NUL after it, and moves both cursors past it. */
static int take_word(const char **cursor, char **store, const struct word_rules *rules,
                     struct error *error)
{
    const char *in = *cursor;
    char quote = 0;
    for (; *in && (quote || !(isspace((unsigned char)*in) || ends_line(*in, rules))); in++) {
        if (!quote && rules->check && rules->check(in, error) < 0)
            return -1;
        if (*in == '\\' && in[1] && quote != '\'')
            *(*store)++ = *++in;
        else if (*in == quote)
            quote = 0;
        else if (!quote && (*in == '"' || *in == '\''))
            quote = *in;
        else
            *(*store)++ = *in;
    }
    if (quote)
        return fail(error, ERROR_CODE_INVALID, "a %c is opened and never closed", quote);
    *(*store)++ = '\0';
    *cursor = in;
    return 0;
}

int words_split(const char *line, const struct word_rules *rules, struct arena *arena,
                struct word_list *out, struct error *error)
{
    size_t length = strlen(line);
    char *store = ARENA_NEW(arena, char, length + 1);
    *out = (struct word_list){ .words = ARENA_NEW(arena, const char *, length / 2 + 2) };
    for (;;) {
        while (isspace((unsigned char)*line))
            line++;
        if (ends_line(*line, rules))
            return 0;
        out->words[out->count++] = store;
        if (take_word(&line, &store, rules, error) < 0)
            return -1;
    }
}
