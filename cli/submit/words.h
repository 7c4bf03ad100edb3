/* Splits a line into words, as #SBATCH lines and --multi-prog files have them. */
#pragma once

#include "cli/command/options.h"

struct word_rules {
    bool comments; /* an unquoted # ends the line */
    /* Sees the text from each unquoted byte on, and may refuse it. NULL takes all. */
    int (*check)(const char *text, struct error *error);
};

/* Quotes of both kinds and backslashes protect spaces, and nothing is expanded. The list has a NULL
 * after its last word. */
int words_split(const char *line, const struct word_rules *rules, struct arena *arena,
                struct word_list *out, struct error *error);

/* The bytes of the UTF-8 character that the text begins with; 1 if it begins with none. */
size_t character_size(const char *text);
