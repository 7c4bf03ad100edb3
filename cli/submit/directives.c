#include "cli/submit/directives.h"

#include "cli/submit/words.h"
#include "schemas/base/text.h"

#define MARK "#SBATCH"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_DIRECTIVES = 10000 };

/* What word processors and web pages put in place of the characters that were typed. */
static const struct {
    const char *bytes, *name, *cure;
} lookalikes[] = {
    { "\xc2\xa0", "a no-break space (U+00A0)", "a plain space" },
    { "\xe2\x80\x8b", "a zero-width space (U+200B)", "nothing" },
    { "\xe2\x80\x90", "a typographic hyphen (U+2010)", "-" },
    { "\xe2\x80\x91", "a no-break hyphen (U+2011)", "-" },
    { "\xe2\x80\x93", "an en dash (U+2013)", "- or --" },
    { "\xe2\x80\x94", "an em dash (U+2014)", "--" },
    { "\xe2\x88\x92", "a minus sign (U+2212)", "-" },
    { "\xe2\x80\x98", "a curly quote (U+2018)", "'" },
    { "\xe2\x80\x99", "a curly quote (U+2019)", "'" },
    { "\xe2\x80\x9c", "a curly quote (U+201C)", "\"" },
    { "\xe2\x80\x9d", "a curly quote (U+201D)", "\"" },
    { BYTE_ORDER_MARK, "a byte order mark (U+FEFF)", "nothing" },
};

static bool begins_with(struct bytes script, const char *start)
{
    return script.size >= strlen(start) && memcmp(script.data, start, strlen(start)) == 0;
}

static size_t line_of(struct bytes script, const uint8_t *place)
{
    size_t line = 1;
    for (const uint8_t *byte = script.data; byte < place; byte++)
        line += *byte == '\n';
    return line;
}

static bool is_blank(struct bytes script)
{
    for (size_t i = 0; i < script.size; i++)
        if (!script.data[i] || !strchr(" \t\r\n", script.data[i]))
            return false;
    return true;
}

int script_check(struct bytes script, struct error *error)
{
    if (is_blank(script))
        return fail(error, ERROR_CODE_INVALID, "Batch script is empty!");
    if (memchr(script.data, '\0', script.size))
        return fail(error, ERROR_CODE_INVALID,
                    "This does not look like a batch script: it is a binary file, with NUL bytes. "
                    "To run a program, use --wrap PROGRAM");
    if (begins_with(script, BYTE_ORDER_MARK))
        return fail(error, ERROR_CODE_INVALID,
                    "line 1 has a byte order mark (U+FEFF) before its #!; save the script as "
                    "UTF-8 without BOM");
    if (!begins_with(script, "#!"))
        return fail(error, ERROR_CODE_INVALID,
                    "This does not look like a batch script. Its first line must start with #! "
                    "and the path of an interpreter, as in #!/bin/bash");
    const uint8_t *dos = memmem(script.data, script.size, "\r\n", 2);
    if (dos)
        return fail(error, ERROR_CODE_INVALID,
                    "Batch script contains DOS line breaks (\\r\\n), the first on line %zu; "
                    "convert it with dos2unix",
                    line_of(script, dos));
    return 0;
}

static int refuse_lookalike(const char *text, struct error *error)
{
    for (size_t i = 0; (unsigned char)*text > 127 && i < COUNT_OF(lookalikes); i++)
        if (text_after(text, lookalikes[i].bytes))
            return fail(error, ERROR_CODE_INVALID,
                        "it has %s; replace that with %s, or if it is meant, put the value in "
                        "straight quotes",
                        lookalikes[i].name, lookalikes[i].cure);
    return 0;
}

/* The text is what follows the mark. */
static int apply_directive(const char *text, size_t length, const struct option_parser *parser,
                           struct error *error)
{
    static const struct word_rules rules = { .comments = true, .check = refuse_lookalike };
    const char *line = arena_printf(parser->arena, "sbatch %.*s", (int)length, text);
    struct word_list list;
    if (words_split(line, &rules, parser->arena, &list, error) < 0)
        return -1;
    int first = options_parse(parser, (int)list.count, (char **)list.words, error);
    if (first < 0)
        return -1;
    const char *stray = list.words[first];
    if (text_equal_nocase(stray, "hetjob") || text_equal_nocase(stray, "packjob"))
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "%s asks for a heterogeneous job, which Slurm has and Sluice does not", stray);
    if (stray)
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid directive found in batch script: %s. Quote a value that has spaces, "
                    "and put none around =",
                    stray);
    return 0;
}

/* What looks like an indented directive may have a no-break space before it. */
static int check_disguise(const char *start, const char *end, struct error *error)
{
    return memmem(start, (size_t)(end - start), MARK, strlen(MARK)) ? refuse_lookalike(start, error)
                                                                    : 0;
}

static void note_first(size_t *first, size_t line)
{
    if (*first == 0)
        *first = line;
}

int directives_read(const char *script, const struct option_parser *parser,
                    struct skipped_directives *skipped, struct error *error)
{
    ((struct submit_request *)parser->target)->source = SOURCE_DIRECTIVE;
    *skipped = (struct skipped_directives){ 0 };
    bool in_header = true;
    size_t applied = 0;
    for (size_t number = 1; *script; number++) {
        const char *end = strchrnul(script, '\n'), *start = script + strspn(script, " \t\v\f\r");
        const char *options = text_after(start, MARK);
        int status = 0;
        if (options && !in_header)
            note_first(&skipped->after_code, number);
        else if (options && start != script)
            note_first(&skipped->indented, number);
        else if (options && ++applied > MAX_DIRECTIVES)
            return fail(error, ERROR_CODE_INVALID, "line %zu: there are more than %d directives",
                        number, MAX_DIRECTIVES);
        else if (options)
            status = apply_directive(options, (size_t)(end - options), parser, error);
        else if (in_header && (text_after(script, "#PBS") || text_after(script, "#BSUB")))
            note_first(&skipped->foreign, number);
        else if (in_header)
            status = check_disguise(start, end, error);
        if (status < 0)
            return fail_within(error, "line %zu", number);
        in_header &= start == end || *start == '#';
        script = *end ? end + 1 : end;
    }
    return 0;
}
