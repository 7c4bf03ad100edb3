/* Reads the options of a job that may be heterogeneous: one request for each component. */
#pragma once

#include "cli/submit/directives.h"

/* Words that getopt can take: the first is the command's name, and a NULL follows the last. */
struct part {
    int argc;
    char **argv;
};

/* A command line, cut at each lone colon. */
struct command_line {
    struct part *parts;
    size_t count;
};

int command_line_split(enum submit_command command, struct part whole, struct arena *arena,
                       struct command_line *out, struct error *error);

/* Reads one component's directives, the variables, and its part of the command line, with what it
 * takes over from the other components. `directives` and `operands` may be NULL. */
int component_read(const struct option_parser *parser, const struct command_line *line,
                   const struct directives *directives, size_t index, struct word_list *operands,
                   struct error *error);

/* Reads and settles them all, for sbatch or salloc. Returns the first, or NULL. */
struct submit_request *components_read(enum submit_command command, struct part whole,
                                       const struct command_line *line,
                                       const struct directives *directives, struct arena *arena,
                                       struct error *error);
