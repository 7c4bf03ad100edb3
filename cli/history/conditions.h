/* The words after a report or an entity, as in `start=12/01 users=ann,bo tree`, read by a table. */
#pragma once

#include "cli/command/options.h"
#include "cli/control/keywords.h"
#include "schemas/base/buffer.h"

enum condition_form {
    WITH_VALUE,
    WITHOUT_VALUE,
    KEY_OPTIONAL, /* it also takes any word that has no key */
};

struct condition {
    struct keyword keyword;
    option_reader *read;
    size_t offset;
    enum condition_form form;
    unsigned only; /* the bits of the parser's `command` that have it; 0 is all */
};

struct condition_table {
    const struct condition *rows;
    size_t count;
};

/* The parser gives the target, the arena and the command. The word `where` is passed over. */
int conditions_read(struct condition_table table, struct words words,
                    const struct option_parser *parser, struct error *error);
void conditions_add_names(struct condition_table table, unsigned command, struct buffer *out);
