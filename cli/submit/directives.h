/* What sbatch reads in a script: whether it is one, and its #SBATCH, #PBS and #BSUB lines. */
#pragma once

#include "cli/submit/request.h"

/* Refuses what the kernel could not run, or would run wrongly. */
int script_check(struct bytes script, struct error *error);

struct directive {
    size_t line, component;
    struct word_list words; /* the first stands for the command's name */
    struct directive *prev, *next;
};

struct directives {
    const char *path; /* for messages; may be NULL */
    struct directive *list;
    size_t component_count;
    /* The first lines that look like directives and have no effect; zero where there is none. */
    size_t indented, after_code;
    struct word_list remarks; /* on what could not be translated from #PBS and #BSUB */
};

/* Finds those before the first command. An error names the line. */
int directives_find(const char *script, bool reads_foreign, struct arena *arena,
                    struct directives *out, struct error *error);
int directives_apply(const struct directives *directives, size_t component,
                     const struct option_parser *parser, struct error *error);
