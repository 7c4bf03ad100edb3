/* Options as rows of a table, from which they are parsed and --help is printed. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* The release of Slurm whose interface this is. Programs such as Open MPI look at it. */
#define SLURM_INTERFACE "24.11.0"

struct option_parser;

/* Stores the option's argument, which is NULL if it has none, in its field. The text lasts as long
 * as the parser's arena. The parser puts the option's name before the error. */
typedef int option_reader(const char *text, void *field, const struct option_parser *parser,
                          struct error *error);

struct option_row {
    const char *name;
    char letter;
    bool optional;        /* the argument may be left out */
    unsigned commands;    /* in a table that several commands share: which have it; 0 is all */
    const char *argument; /* such as "TIME"; NULL if it takes none */
    /* Variables that set it, parted by spaces; the last that is set wins. `sbatch:SBATCH_WAIT` is
     * for that command only. A flag is set by any value but 0, no, false and off. */
    const char *variables;
    option_reader *read;
    size_t offset;           /* of its field in the target */
    const char *help;        /* NULL leaves it out of --help, as for another spelling */
    const char *unsupported; /* Slurm has it and Sluice does not: what to tell the user */
    const char *limited;     /* it is taken only where it changes nothing: why */
};

struct option_table {
    const struct option_row *rows;
    size_t count;
    const char *usage;        /* what follows the command's name, then a line on what it does */
    bool stop_at_operand;     /* what follows the first operand is a program's, not ours */
    void (*print_more)(void); /* ends --help, or NULL */
};

struct option_parser {
    const struct option_table *table;
    unsigned command; /* which of a shared table's commands this is */
    void *target;
    struct arena *arena;
    const char
        *only; /* if set: names, with commas, of the options to take; others are passed over */
};

/* Reads argv[1...] and returns the index of the first operand, having moved operands to the end.
 * --help, --usage and --version print and exit; so do -h and -V unless a row has that letter.
 * --usage=table prints each row's name, standing and reason, for docs/compatibility.md;
 * --usage=man prints the manual page, and --usage=words what a shell may complete. */
int options_parse(const struct option_parser *parser, int argc, char **argv, struct error *error);
int options_parse_variables(const struct option_parser *parser, struct error *error);

/* Variables, and then the command line. */
int options_read(const struct option_parser *parser, int argc, char **argv, struct error *error);

extern const struct option_row options_of_all[2]; /* --help and --version */
bool option_applies(const struct option_parser *parser, const struct option_row *row);
bool option_is_offered(const struct option_parser *parser, const struct option_row *row);
/* The variable that one word of a row's `variables` names, or NULL if it is another command's. */
const char *option_own_variable(const char *word);

void options_print_help(const struct option_parser *parser);
void options_print_version(void);

/* A list that grows with each use of its option. */
struct word_list {
    const char **words;
    size_t count;
};

/* Whether the option came, with no word in it. */
bool words_given_empty(const struct word_list *list);
/* In any case. An empty list allows every word. */
bool words_allow(const struct word_list *list, const char *word);

option_reader read_flag;       /* bool: sets it */
option_reader read_flag_off;   /* bool: clears it */
option_reader read_counter;    /* uint32_t: adds one, as for -vv */
option_reader read_text;       /* const char * */
option_reader read_number;     /* uint32_t, from 0 */
option_reader read_count;      /* uint32_t, from 1 */
option_reader read_words;      /* struct word_list: parted by commas, replacing any before */
option_reader read_more_words; /* struct word_list: parted by commas, added to any before */
