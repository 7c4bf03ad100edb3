/* The readers for plain kinds of option. */
#include "cli/command/options.h"
#include "schemas/base/text.h"

int read_flag(const char *text, void *field, const struct option_parser *parser,
              struct error *error)
{
    *(bool *)field = true;
    return 0;
}

int read_flag_off(const char *text, void *field, const struct option_parser *parser,
                  struct error *error)
{
    *(bool *)field = false;
    return 0;
}

int read_counter(const char *text, void *field, const struct option_parser *parser,
                 struct error *error)
{
    ++*(uint32_t *)field;
    return 0;
}

int read_text(const char *text, void *field, const struct option_parser *parser,
              struct error *error)
{
    *(const char **)field = text;
    return 0;
}

int read_number(const char *text, void *field, const struct option_parser *parser,
                struct error *error)
{
    return text_to_u32(text, 0, INT32_MAX, field, error);
}

int read_count(const char *text, void *field, const struct option_parser *parser,
               struct error *error)
{
    return text_to_u32(text, 1, INT32_MAX, field, error);
}

int read_words(const char *text, void *field, const struct option_parser *parser,
               struct error *error)
{
    struct word_list *list = field;
    list->words = text_split(parser->arena, text, ',', &list->count);
    return 0;
}

int read_more_words(const char *text, void *field, const struct option_parser *parser,
                    struct error *error)
{
    struct word_list *list = field, more;
    more.words = text_split(parser->arena, text, ',', &more.count);
    const char **all = ARENA_NEW(parser->arena, const char *, list->count + more.count + 1);
    for (size_t i = 0; i < list->count + more.count; i++)
        all[i] = i < list->count ? list->words[i] : more.words[i - list->count];
    *list = (struct word_list){ all, list->count + more.count };
    return 0;
}

bool words_given_empty(const struct word_list *list)
{
    return list->words && !list->count;
}

bool words_allow(const struct word_list *list, const char *word)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal_nocase(list->words[i], word))
            return true;
    return !list->count;
}
