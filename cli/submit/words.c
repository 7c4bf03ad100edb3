#include "cli/submit/words.h"

#include <ctype.h>
#include <string.h>

static bool ends_line(char character, const struct word_rules *rules)
{
    return !character || (character == '#' && rules->comments);
}

size_t character_size(const char *text)
{
    unsigned char lead = (unsigned char)*text;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc2 ? 2 : 1;
    for (size_t i = 1; i < size; i++)
        if (((unsigned char)text[i] & 0xc0) != 0x80)
            return 1;
    return size;
}

/* Returns its last byte. */
static const char *copy_character(const char *in, char **store)
{
    size_t size = character_size(in);
    memcpy(*store, in, size);
    *store += size;
    return in + size - 1;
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
            in = copy_character(in + 1, store);
        else if (*in == quote)
            quote = 0;
        else if (!quote && (*in == '"' || *in == '\''))
            quote = *in;
        else
            in = copy_character(in, store);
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
