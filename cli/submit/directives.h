/* What sbatch reads in a script: whether it is one, and its #SBATCH lines. */
#pragma once

#include "cli/submit/request.h"

/* Refuses what the kernel could not run, or would run wrongly. */
int script_check(struct bytes script, struct error *error);

/* The first lines that look like directives and have no effect; zero where there is none. */
struct skipped_directives {
    size_t indented, after_code, foreign;
};

/* Applies the #SBATCH lines before the first command. An error begins with the line's number. */
int directives_read(const char *script, const struct option_parser *parser,
                    struct skipped_directives *skipped, struct error *error);
