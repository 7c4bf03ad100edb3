/* For commands that take options and no operand. */
#pragma once

#include "cli/command/options.h"

/* As options_read, but it refuses an operand. Without advice it points to --help. */
int read_options_alone(const struct option_parser *parser, int argc, char **argv,
                       const char *advice, struct error *error);
