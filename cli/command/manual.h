/* A command's manual page, and the words that a shell may complete, from its option table. */
#pragma once

#include "cli/command/options.h"

void manual_print_page(const struct option_parser *parser);
void manual_print_words(const struct option_parser *parser);
