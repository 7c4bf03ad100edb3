/* Dependencies as users write them: afterok:17:18_3,after:19+5,singleton. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

struct dependency_list {
    struct dependency *items;
    size_t count;
    bool any; /* they are parted by question marks */
};

/* NULL, the empty text and 0 are the empty list. */
int dependencies_parse(const char *text, struct arena *arena, struct dependency_list *out,
                       struct error *error);
void dependency_format(const struct dependency *dependency, struct buffer *out);
