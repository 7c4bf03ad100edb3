#include "cli/command/operands.h"

#include "cli/command/report.h"

int read_options_alone(const struct option_parser *parser, int argc, char **argv,
                       const char *advice, struct error *error)
{
    int first = options_read(parser, argc, argv, error);
    if (first < 0 || first == argc)
        return first < 0 ? -1 : 0;
    return fail(error, ERROR_CODE_INVALID, "unexpected argument \"%.200s\"; %s", argv[first],
                advice ? advice : arena_printf(parser->arena, "see %s --help", command_name));
}
