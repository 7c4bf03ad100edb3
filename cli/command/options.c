#include "cli/command/options.h"

#include "broker/runtime/install.h"
#include "cli/command/manual.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <getopt.h>
#include <stdio.h>

enum { FOUND_HELP = 256, FOUND_VERSION, FOUND_FIRST_ROW, HELP_COLUMN = 34 };

const struct option_row options_of_all[] = {
    { .name = "help", .help = "show this help" },
    { .name = "version", .letter = 'V', .help = "show the version" },
};

bool option_applies(const struct option_parser *parser, const struct option_row *row)
{
    return !row->commands || (row->commands & parser->command);
}

bool option_is_offered(const struct option_parser *parser, const struct option_row *row)
{
    return option_applies(parser, row) && row->help && !row->unsupported;
}

const char *option_own_variable(const char *word)
{
    if (!strchr(word, ':'))
        return word;
    const char *rest = text_after(word, command_name);
    return rest && *rest == ':' ? rest + 1 : NULL;
}

static const struct option_row *row_with_letter(const struct option_parser *parser, int letter)
{
    for (size_t i = 0; i < parser->table->count; i++)
        if (parser->table->rows[i].letter == letter &&
            option_applies(parser, &parser->table->rows[i]))
            return &parser->table->rows[i];
    return NULL;
}

static void print_row(const struct option_row *row)
{
    int width =
        row->letter ? printf("  -%c%s", row->letter, row->name ? ", " : "") : printf("      ");
    if (row->name)
        width += printf("--%s", row->name);
    if (row->argument)
        width += printf(row->optional ? "[=%s]" : row->name ? "=%s" : " %s", row->argument);
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
}

void options_print_version(void)
{
    printf("slurm " SLURM_INTERFACE " (Sluice %s)\n", sluice_version);
}

void options_print_help(const struct option_parser *parser)
{
    const struct option_table *table = parser->table;
    printf("Usage: %s %s\n\nOptions:\n", command_name, table->usage);
    for (size_t i = 0; i < table->count; i++)
        if (option_is_offered(parser, &table->rows[i]))
            print_row(&table->rows[i]);
    for (size_t i = 0; i < COUNT_OF(options_of_all); i++)
        print_row(&options_of_all[i]);
    if (table->print_more)
        table->print_more();
}

static void print_standings(const struct option_parser *parser)
{
    const struct option_table *table = parser->table;
    for (const struct option_row *row = table->rows; row < table->rows + table->count; row++) {
        if (!option_applies(parser, row) || !row->name)
            continue;
        if (row->unsupported)
            printf("%s\trefused\t%s\n", row->name, row->unsupported);
        else
            printf("%s\t%s\t%s\n", row->name, row->limited ? "limited" : "works",
                   row->limited ? row->limited : "");
    }
}

static int apply(const struct option_parser *parser, const struct option_row *row,
                 const char *spelling, const char *text, struct error *error)
{
    if (parser->only && !text_list_has(parser->only, row->name))
        return 0;
    if (row->unsupported)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "%s is a Slurm option that Sluice does not have: %s", spelling,
                    row->unsupported);
    if (row->read(text, (char *)parser->target + row->offset, parser, error) < 0)
        return fail_within(error, "invalid %s specification", spelling);
    return 0;
}

static const char *spelling_of(const struct option_parser *parser, const struct option_row *row)
{
    return row->name ? arena_printf(parser->arena, "--%s", row->name)
                     : arena_printf(parser->arena, "-%c", row->letter);
}

static int explain_unknown(const struct option_parser *parser, const char *word,
                           struct error *error)
{
    if (optopt >= FOUND_HELP)
        return fail(error, ERROR_CODE_INVALID, "option '%s' takes no argument", word);
    if (optopt)
        return fail(error, ERROR_CODE_INVALID, "invalid option -- '%c'; see %s --help", optopt,
                    command_name);
    SCOPED_BUFFER(candidates);
    size_t length = strcspn(word + 2, "=");
    for (size_t i = 0; i < parser->table->count; i++) {
        const struct option_row *row = &parser->table->rows[i];
        if (option_applies(parser, row) && row->name && strncmp(row->name, word + 2, length) == 0)
            buffer_printf(&candidates, " --%s", row->name);
    }
    if (candidates.size > 0)
        return fail(error, ERROR_CODE_INVALID, "option '%s' is ambiguous; it could be%s", word,
                    buffer_text(&candidates));
    return fail(error, ERROR_CODE_INVALID, "unrecognized option '%s'; see %s --help", word,
                command_name);
}

static struct option *describe_to_getopt(const struct option_parser *parser, struct buffer *letters)
{
    const struct option_table *table = parser->table;
    struct option *options = xcalloc(table->count + 4, sizeof *options), *next = options;
    buffer_add_text(letters, table->stop_at_operand ? "+:" : ":");
    for (size_t i = 0; i < table->count; i++) {
        const struct option_row *row = &table->rows[i];
        int colons = row->optional ? optional_argument : row->argument != NULL;
        if (!option_applies(parser, row))
            continue;
        if (row->name)
            *next++ = (struct option){ row->name, colons, NULL, FOUND_FIRST_ROW + (int)i };
        if (row->letter) {
            buffer_add_char(letters, row->letter);
            buffer_add_repeated(letters, ':', (size_t)colons);
        }
    }
    buffer_add_text(letters, "hV");
    *next++ = (struct option){ "help", no_argument, NULL, FOUND_HELP };
    *next++ = (struct option){ "usage", optional_argument, NULL, FOUND_HELP };
    *next = (struct option){ "version", no_argument, NULL, FOUND_VERSION };
    return options;
}

static const struct option_row *row_found(const struct option_parser *parser, int found)
{
    return found >= FOUND_FIRST_ROW ? &parser->table->rows[found - FOUND_FIRST_ROW]
                                    : row_with_letter(parser, found);
}

int options_parse(const struct option_parser *parser, int argc, char **argv, struct error *error)
{
    SCOPED_BUFFER(letters);
    FREED struct option *options = describe_to_getopt(parser, &letters);
    optind = 0;
    for (int found;
         (found = getopt_long(argc, argv, buffer_text(&letters), options, NULL)) != -1;) {
        if (found == '?')
            return explain_unknown(parser, argv[optind - 1], error);
        if (found == ':') {
            const struct option_row *row = row_found(parser, optopt);
            return fail(error, ERROR_CODE_INVALID, "option '%s' requires an argument: %s",
                        spelling_of(parser, row), row->argument);
        }
        const struct option_row *row = row_found(parser, found);
        if (row && apply(parser, row, spelling_of(parser, row), optarg, error) < 0)
            return -1;
        if (row)
            continue;
        if (found == FOUND_HELP && text_equal(optarg, "table"))
            print_standings(parser);
        else if (found == FOUND_HELP && text_equal(optarg, "man"))
            manual_print_page(parser);
        else if (found == FOUND_HELP && text_equal(optarg, "words"))
            manual_print_words(parser);
        else if (found == FOUND_HELP || found == 'h')
            options_print_help(parser);
        else
            options_print_version();
        exit(0);
    }
    return optind;
}

static bool means_no(const char *text)
{
    return text_equal(text, "0") || text_equal_nocase(text, "no") ||
           text_equal_nocase(text, "false") || text_equal_nocase(text, "off");
}

static int apply_variables(const struct option_parser *parser, const struct option_row *row,
                           struct error *error)
{
    SCOPED_BUFFER(word);
    for (const char *rest = row->variables; *(rest += strspn(rest, " ")); rest += word.size) {
        word.size = 0;
        buffer_add(&word, rest, strcspn(rest, " "));
        const char *name = option_own_variable(buffer_text(&word));
        const char *value = name ? getenv(name) : NULL;
        if (!value || (!row->argument && means_no(value)))
            continue;
        if (row->argument && !row->optional && !*value)
            continue;
        value = row->argument && *value ? arena_strdup(parser->arena, value) : NULL;
        const char *spelling =
            arena_printf(parser->arena, "%s (%s)", spelling_of(parser, row), name);
        if (apply(parser, row, spelling, value, error) < 0)
            return -1;
    }
    return 0;
}

int options_parse_variables(const struct option_parser *parser, struct error *error)
{
    for (size_t i = 0; i < parser->table->count; i++) {
        const struct option_row *row = &parser->table->rows[i];
        if (row->variables && option_applies(parser, row) &&
            apply_variables(parser, row, error) < 0)
            return -1;
    }
    return 0;
}

int options_read(const struct option_parser *parser, int argc, char **argv, struct error *error)
{
    if (options_parse_variables(parser, error) < 0)
        return -1;
    return options_parse(parser, argc, argv, error);
}
