#include "cli/command/manual.h"

#include "broker/runtime/install.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <ctype.h>
#include <stdio.h>

static const struct {
    const char *name, *summary;
} summaries[] = {
#define SLURM_SUMMARY(name, help) { #name, help },
#define VERB_SUMMARY(name, help) { "sluice " #name, help },
    COMMANDS(SLURM_SUMMARY, VERB_SUMMARY)
};

/* So that roff takes none of it for a request or an escape. */
static void put(const char *text)
{
    fputs("\\&", stdout);
    for (const char *next = text; *next; next++) {
        if (*next == '\\' || *next == '-')
            fputs(*next == '-' ? "\\-" : "\\e", stdout);
        else
            fputs(*next == '\n' ? "\n\\&" : (char[]){ *next, '\0' }, stdout);
    }
}

static void put_line(const char *request, const char *text)
{
    fputs(request, stdout);
    put(text);
    putchar('\n');
}

static void print_head(const struct option_parser *parser)
{
    const char *summary = "workload manager for Linux clusters";
    for (size_t i = 0; i < COUNT_OF(summaries); i++)
        if (text_equal(summaries[i].name, command_name))
            summary = summaries[i].summary;
    char *page = arena_strdup(parser->arena, command_name);
    for (char *next = page; *next; next++)
        *next = *next == ' ' ? '-' : *next;
    printf(".TH %s 1 \"\" \"Sluice %s\" \"Sluice manual\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", page,
           sluice_version, page, summary);

    const char *usage = parser->table->usage;
    size_t length = strcspn(usage, "\n");
    printf(".SH SYNOPSIS\n.B %s\n", command_name);
    put_line("", arena_strndup(parser->arena, usage, length));
    if (usage[length])
        put_line(".SH DESCRIPTION\n", usage + length + 1);
}

static void print_spelling(const struct option_row *row)
{
    fputs(".TP\n\\fB", stdout);
    if (row->letter)
        printf("\\-%c%s", row->letter, row->name ? "\\fR, \\fB" : "");
    if (row->name) {
        fputs("\\-\\-", stdout);
        put(row->name);
    }
    fputs("\\fR", stdout);
    if (row->argument) {
        printf("%s\\fI", row->optional ? "[=" : row->name ? "=" : " ");
        put(row->argument);
        printf("\\fR%s", row->optional ? "]" : "");
    }
    putchar('\n');
}

static void print_option(const struct option_parser *parser, const struct option_row *row)
{
    print_spelling(row);
    put_line("", row->help);
    if (row->limited)
        put_line(".br\nLimited: ", row->limited);
    size_t count = 0;
    const char **words =
        row->variables ? text_split(parser->arena, row->variables, ' ', &count) : NULL;
    const char *lead = ".br\nAlso set by\n";
    for (size_t i = 0; i < count; i++) {
        const char *name = option_own_variable(words[i]);
        if (name) {
            printf("%s.B %s\n", lead, name);
            lead = "or\n";
        }
    }
}

/* The end of --help is laid out already. Its headings end in a colon. */
static void print_more(const struct option_parser *parser)
{
    FREED char *text = NULL;
    size_t size;
    FILE *real = stdout, *kept = open_memstream(&text, &size);
    if (!kept)
        return;
    stdout = kept;
    parser->table->print_more();
    stdout = real;
    fclose(kept);
    puts(".SH REFERENCE\n.nf");
    for (char *rest = text + strspn(text, "\n"), *line; (line = strsep(&rest, "\n")) && rest;) {
        bool is_heading = isupper((unsigned char)*line) && line[strlen(line) - 1] == ':';
        put_line(is_heading ? ".B " : "", line);
    }
    puts(".fi");
}

void manual_print_page(const struct option_parser *parser)
{
    const struct option_row *rows = parser->table->rows;
    print_head(parser);
    puts(".SH OPTIONS");
    for (size_t i = 0; i < parser->table->count; i++)
        if (option_is_offered(parser, &rows[i]))
            print_option(parser, &rows[i]);
    for (size_t i = 0; i < COUNT_OF(options_of_all); i++)
        print_option(parser, &options_of_all[i]);
    if (parser->table->print_more)
        print_more(parser);
    const char *heading = ".SH \"SLURM OPTIONS THAT ARE REFUSED\"\n";
    for (size_t i = 0; i < parser->table->count; i++) {
        if (!rows[i].unsupported || !option_applies(parser, &rows[i]))
            continue;
        fputs(heading, stdout);
        heading = "";
        print_spelling(&rows[i]);
        put_line("", rows[i].unsupported);
    }
    puts(".SH \"SEE ALSO\"\n.BR sluice (1),\nand the manual in\n.IR /usr/share/doc/sluice .");
}

void manual_print_words(const struct option_parser *parser)
{
    for (size_t i = 0; i < parser->table->count; i++) {
        const struct option_row *row = &parser->table->rows[i];
        if (row->name && option_is_offered(parser, row))
            printf("--%s%s\n", row->name, row->argument && !row->optional ? "=" : "");
    }
    for (size_t i = 0; i < COUNT_OF(options_of_all); i++)
        printf("--%s\n", options_of_all[i].name);
}
