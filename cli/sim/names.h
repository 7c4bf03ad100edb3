/* Distinct names, numbered from 0 in the order in which they were met. Zeroed, it is empty. */
#pragma once

#include "schemas/base/arena.h"

struct names {
    const char **texts;
    size_t count;
    struct name *table;
    struct arena arena;
};

uint32_t names_number(struct names *names, const char *text);
void names_release(struct names *names);
