/* Sets rows as lines that can still be sorted, so that the records behind them need not be kept. A
 * line takes a seventh of the memory of a decoded job. */
#pragma once

#include "cli/columns/layout.h"
#include "cli/columns/sort.h"

struct line {
    const char *text;
    struct cell keys[];
};

/* Ready once the layout and the order are set. */
struct typesetter {
    struct layout *layout;
    const struct sort_order *order;
    const struct line *last;
    struct buffer scratch;
    struct arena lines;
};

void typesetter_release(struct typesetter *typesetter); /* and its lines; it is ready again */

const struct line *typesetter_set(struct typesetter *typesetter, const void *row);

/* In order, and those that tie as they are given. */
void typesetter_print(struct typesetter *typesetter, const struct line *const *lines, size_t count,
                      bool with_headings);
