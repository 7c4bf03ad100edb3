#include "cli/status/ruled.h"

#include <stdio.h>

int read_parsable(const char *text, void *field, const struct option_parser *parser,
                  struct error *error)
{
    *(enum delimiting *)field = DELIMITER_AFTER_EACH;
    return 0;
}

int read_parsable2(const char *text, void *field, const struct option_parser *parser,
                   struct error *error)
{
    *(enum delimiting *)field = DELIMITER_BETWEEN;
    return 0;
}

void ruled_delimit(struct layout *layout, enum delimiting delimiting, const char *delimiter)
{
    if (delimiting != PADDED)
        layout_delimit(layout, delimiter, delimiting == DELIMITER_AFTER_EACH);
}

void ruled_print_headings(struct layout *layout, enum delimiting delimiting)
{
    SCOPED_BUFFER(headings);
    layout_add_headings(layout, &headings);
    if (delimiting == PADDED)
        layout_add_rule(layout, &headings);
    fputs(buffer_text(&headings), stdout);
}

void ruled_print_row(struct layout *layout, const void *row)
{
    SCOPED_BUFFER(line);
    layout_add_row(layout, row, &line);
    fputs(buffer_text(&line), stdout);
}
