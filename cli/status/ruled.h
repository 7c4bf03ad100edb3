/* The tables of the accounting commands: padded under a rule, or with -p and -P delimited. */
#pragma once

#include "cli/columns/layout.h"
#include "cli/command/options.h"

enum delimiting { PADDED, DELIMITER_AFTER_EACH, DELIMITER_BETWEEN };

option_reader read_parsable, read_parsable2; /* enum delimiting */

void ruled_delimit(struct layout *layout, enum delimiting delimiting, const char *delimiter);
void ruled_print_headings(struct layout *layout, enum delimiting delimiting);
void ruled_print_row(struct layout *layout, const void *row);
