#include "cli/submit/directives.h"

#include "cli/submit/foreign.h"
#include "cli/submit/words.h"
#include "schemas/base/text.h"

#include <utlist.h>

#define MARK "#SBATCH"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_DIRECTIVES = 10000 };

/* What word processors and web pages put in place of the characters that were typed. */
static const struct {
    const char *bytes, *name, *cure;
} lookalikes[] = {
    { "\xc2\xa0", "a no-break space (U+00A0)", "a plain space" },
    { "\xa0", "a no-break space (byte 0xA0 of Latin-1)", "a plain space" },
    { "\xe2\x80\x87", "a no-break space (U+2007)", "a plain space" },
    { "\xe2\x80\xaf", "a no-break space (U+202F)", "a plain space" },
    { "\xe2\x80\x82", "an en space (U+2002)", "a plain space" },
    { "\xe2\x80\x83", "an em space (U+2003)", "a plain space" },
    { "\xe2\x80\x89", "a thin space (U+2009)", "a plain space" },
    { "\xe3\x80\x80", "an ideographic space (U+3000)", "a plain space" },
    { "\xc2\xad", "a soft hyphen (U+00AD)", "nothing" },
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
    { "\xe2\x80\x9a", "a curly quote (U+201A)", "'" },
    { "\xe2\x80\x9e", "a curly quote (U+201E)", "\"" },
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
    if (memchr(script.data, '\r', script.size) && !memchr(script.data, '\n', script.size))
        return fail(
            error, ERROR_CODE_INVALID,
            "Batch script ends its lines with carriage returns (\\r); convert it with mac2unix");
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

struct finding {
    struct directives *out;
    struct arena *arena;
    size_t count;
    struct directive *foreign; /* not yet split: their one word is the line */
    bool reads_foreign;
};

static int split(const char *text, struct arena *arena, struct word_list *out, struct error *error)
{
    static const struct word_rules rules = { .comments = true, .check = refuse_lookalike };
    return words_split(text, &rules, arena, out, error);
}

static int add(struct finding *finding, struct directive **list, size_t line,
               struct word_list words, struct error *error)
{
    if (++finding->count > MAX_DIRECTIVES)
        return fail(error, ERROR_CODE_INVALID, "there are more than %d directives", MAX_DIRECTIVES);
    struct directive *directive = ARENA_NEW(finding->arena, struct directive, 1);
    *directive = (struct directive){ .line = line,
                                     .component = finding->out->component_count - 1,
                                     .words = words };
    DL_APPEND(*list, directive);
    return 0;
}

/* The text is what follows the mark. */
static int add_own(struct finding *finding, size_t line, const char *text, size_t length,
                   struct error *error)
{
    struct word_list list;
    if (split(arena_printf(finding->arena, "sbatch %.*s", (int)length, text), finding->arena, &list,
              error) < 0)
        return -1;
    if (text_equal_nocase(list.words[1], "hetjob") || text_equal_nocase(list.words[1], "packjob")) {
        if (++finding->out->component_count > MAX_COMPONENTS)
            return fail(error, ERROR_CODE_INVALID, "a job may have %d components, and no more",
                        MAX_COMPONENTS);
        list = (struct word_list){ list.words + 1, list.count - 1 };
    }
    for (size_t i = 1; i < list.count; i++)
        finding->reads_foreign &= !text_equal(list.words[i], "--ignore-pbs");
    return add(finding, &finding->out->list, line, list, error);
}

static int add_foreign(struct finding *finding, size_t line, const char *text, size_t length,
                       struct error *error)
{
    const char **whole = ARENA_NEW(finding->arena, const char *, 1);
    *whole = arena_strndup(finding->arena, text + 1, length - 1);
    return add(finding, &finding->foreign, line, (struct word_list){ whole, 1 }, error);
}

/* They come first, so that #SBATCH overrides them. */
static int translate_foreign(struct finding *finding, struct error *error)
{
    struct directives *out = finding->out;
    out->remarks.words = ARENA_NEW(finding->arena, const char *, finding->count);
    for (struct directive *directive = finding->foreign; directive; directive = directive->next) {
        struct word_list list;
        SCOPED_BUFFER(rest);
        if (split(directive->words.words[0], finding->arena, &list, error) < 0)
            return fail_within(error, "line %zu", directive->line);
        directive->words = foreign_translate(text_equal(list.words[0], "PBS"),
                                             (struct word_list){ list.words + 1, list.count - 1 },
                                             finding->arena, &rest);
        if (rest.size)
            out->remarks.words[out->remarks.count++] =
                arena_printf(finding->arena,
                             "line %zu: #%s%.200s has no effect; write it as #SBATCH, or pass "
                             "--ignore-pbs",
                             directive->line, list.words[0], buffer_text(&rest));
    }
    DL_CONCAT(finding->foreign, out->list);
    out->list = finding->foreign;
    return 0;
}

static bool is_foreign(const char *line)
{
    const char *rest =
        text_after(line, "#PBS") ? text_after(line, "#PBS") : text_after(line, "#BSUB");
    return rest && (*rest == ' ' || *rest == '\t');
}

/* A no-break space makes a command of what looks like a blank line or an indented directive, and so
 * would end the directives unseen. */
static int check_disguise(const char *start, struct error *error)
{
    return refuse_lookalike(start, error) < 0 && strstr(start, MARK) ? -1 : 0;
}

/* The kernel would take it for a part of the interpreter's name, and only once the job starts. */
static int check_first_line(const char *start, const char *end, struct error *error)
{
    for (; start < end; start += character_size(start))
        if (refuse_lookalike(start, error) < 0)
            return -1;
    return 0;
}

static void note_first(size_t *first, size_t line)
{
    if (*first == 0)
        *first = line;
}

int directives_find(const char *script, bool reads_foreign, struct arena *arena,
                    struct directives *out, struct error *error)
{
    *out = (struct directives){ .component_count = 1 };
    struct finding finding = { out, arena, .reads_foreign = reads_foreign };
    bool in_header = true;
    for (size_t number = 1; *script; number++) {
        const char *end = strchrnul(script, '\n'), *start = script + strspn(script, " \t\v\f\r");
        const char *options = text_after(start, MARK);
        int status = 0;
        if (options && !in_header)
            note_first(&out->after_code, number);
        else if (options && start != script)
            note_first(&out->indented, number);
        else if (options)
            status = add_own(&finding, number, options, (size_t)(end - options), error);
        else if (in_header && is_foreign(script))
            status = add_foreign(&finding, number, script, (size_t)(end - script), error);
        else if (number == 1)
            status = check_first_line(start, end, error);
        else if (in_header)
            status = check_disguise(start, error);
        if (status < 0)
            return fail_within(error, "line %zu", number);
        in_header &= start == end || *start == '#';
        script = *end ? end + 1 : end;
    }
    return finding.reads_foreign && finding.foreign ? translate_foreign(&finding, error) : 0;
}

static int apply(struct word_list words, const struct option_parser *parser, struct error *error)
{
    int first = options_parse(parser, (int)words.count, (char **)words.words, error);
    if (first < 0)
        return -1;
    if (words.words[first])
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid directive found in batch script: %s. Quote a value that has spaces, "
                    "and put none around =",
                    words.words[first]);
    return 0;
}

int directives_apply(const struct directives *directives, size_t component,
                     const struct option_parser *parser, struct error *error)
{
    for (const struct directive *directive = directives->list; directive;
         directive = directive->next) {
        if (directive->component != component || apply(directive->words, parser, error) == 0)
            continue;
        error_prefix(error, "line %zu", directive->line);
        return directives->path ? fail_within(error, "%s", directives->path) : -1;
    }
    return 0;
}
