/* Reads the .schema language. A declaration begins at the margin, its members are indented, and a
 * line that holds only quoted text continues the description above it. */
#include "schemas/generator/schema.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct line {
    struct place place;
    char *rest;
};

void mistake(struct place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: error: ", place.file, place.line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

static char peek(struct line *line)
{
    while (isspace((unsigned char)*line->rest))
        line->rest++;
    return *line->rest;
}

static const char *take(struct line *line, const char *what)
{
    if (!peek(line))
        mistake(line->place, "expected %s", what);
    bool quoted = *line->rest == '"';
    char *start = line->rest + quoted;
    size_t length = strcspn(start, quoted ? "\"" : " \t\n");
    if (quoted && !start[length])
        mistake(line->place, "a quote is not closed");
    line->rest = start + length + quoted;
    return strndup(start, length);
}

static bool accept(struct line *line, const char *word)
{
    size_t length = strlen(word);
    peek(line);
    if (strncmp(line->rest, word, length) != 0 ||
        (line->rest[length] && !isspace((unsigned char)line->rest[length])))
        return false;
    line->rest += length;
    return true;
}

static uint64_t take_number(struct line *line)
{
    if (!isdigit((unsigned char)peek(line)))
        mistake(line->place, "expected a number");
    return strtoull(line->rest, &line->rest, 10);
}

static void take_description(struct line *line, const char **doc)
{
    if (peek(line) == '"') {
        char *joined;
        if (asprintf(&joined, "%s%s%s", *doc ? *doc : "", *doc ? " " : "", take(line, "text")) < 0)
            mistake(line->place, "out of memory");
        *doc = joined;
    }
    if (peek(line))
        mistake(line->place, "did not expect: %s", line->rest);
}

static void take_roles(struct line *line, const char **roles)
{
    static const char *const known[] = { "user",       "operator", "admin",  "node",
                                         "daemon",     "door",     "client", "controller",
                                         "supervisor", "peer",     "guest" };
    size_t count = 0;
    for (size_t i = 0; i < sizeof known / sizeof *known && count < MAX_ROLES - 1; i++) {
        if (accept(line, known[i])) {
            roles[count++] = known[i];
            i = (size_t)-1;
        }
    }
    if (count == 0)
        mistake(line->place, "expected a role, such as user or controller");
}

static void read_declaration(struct line *line, struct declaration *declaration)
{
    static const char *const keywords[] = {
        [CONSTANT] = "constant", [ENUM] = "enum", [RECORD] = "record", [MESSAGE] = "message"
    };
    enum declaration_kind kind = CONSTANT;
    while (!accept(line, keywords[kind]))
        if (kind++ == MESSAGE)
            mistake(line->place, "expected constant, enum, record or message");

    *declaration = (struct declaration){ .place = line->place, .kind = kind };
    declaration->name = take(line, "a name");
    declaration->members = calloc(MAX_MEMBERS, sizeof *declaration->members);
    if (kind == CONSTANT || kind == MESSAGE) {
        if (!accept(line, "="))
            mistake(line->place, "expected = and a number");
        declaration->number = take_number(line);
    }
    declaration->open = kind == ENUM && accept(line, "open");
    if (kind == MESSAGE) {
        if (!accept(line, "from"))
            mistake(line->place, "a message must say who may send it: from ROLE");
        take_roles(line, declaration->from);
        if (!accept(line, "to"))
            mistake(line->place, "a message must say who takes it: to ROLE");
        take_roles(line, declaration->to);
        declaration->reply = accept(line, "reply") ? take(line, "a message") : NULL;
        declaration->changes = accept(line, "changes");
        declaration->waits = accept(line, "waits");
    }
    take_description(line, &declaration->doc);
}

static void read_member(struct line *line, struct declaration *owner)
{
    if (owner->kind == CONSTANT || owner->member_count == MAX_MEMBERS)
        mistake(line->place, "%s can have no more members", owner->name);
    struct member *member = &owner->members[owner->member_count++];
    member->place = line->place;
    member->tag = take_number(line);
    member->name = take(line, "a name");
    if (owner->kind == ENUM) {
        member->label = accept(line, "label") ? take(line, "a label") : NULL;
        member->short_label = accept(line, "short") ? take(line, "a label") : NULL;
    } else {
        member->list = accept(line, "list");
        member->type = take(line, "a type");
        member->max = accept(line, "max") ? take(line, "a limit") : NULL;
        member->each = member->list && accept(line, "each") ? take(line, "a limit") : NULL;
        member->required = accept(line, "required");
    }
    take_description(line, &member->doc);
}

void schema_read(struct schema *schema, const char *path)
{
    struct line line = { .place = { .file = path } };
    FILE *file = fopen(path, "re");
    if (!file)
        mistake(line.place, "%s", strerror(errno));

    struct declaration *current = NULL;
    char text[1024];
    while (fgets(text, sizeof text, file)) {
        line.place.line++;
        line.rest = text;
        char first = peek(&line);
        if (!first || first == '#')
            continue;
        if (line.rest == text) {
            if (schema->count == MAX_DECLARATIONS)
                mistake(line.place, "more than %d declarations", MAX_DECLARATIONS);
            current = &schema->declarations[schema->count++];
            read_declaration(&line, current);
        } else if (!current) {
            mistake(line.place, "a declaration begins at the margin");
        } else if (first == '"') {
            size_t count = current->member_count;
            take_description(&line, count ? &current->members[count - 1].doc : &current->doc);
        } else {
            read_member(&line, current);
        }
    }
    fclose(file);
}
