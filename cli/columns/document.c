#include "cli/columns/document.h"

#include "broker/runtime/install.h"
#include "cli/columns/cell.h"
#include "schemas/base/text.h"

#include <stdio.h>

/* The shapes are those of this schema, which the one before it shares. */
#define DATA_PARSER "v0.0.42"
#define OLDER_DATA_PARSER "v0.0.41"

enum { DUMP_FLAGS = JSON_ENSURE_ASCII | JSON_ENCODE_ANY };

static int read_notation(const char *text, enum notation notation, enum notation *field,
                         struct error *error)
{
    if (text && !text_equal(text, DATA_PARSER) && !text_equal(text, OLDER_DATA_PARSER) &&
        !text_equal(text, "latest"))
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice does not write %s; use " OLDER_DATA_PARSER " or " DATA_PARSER, text);
    *field = notation;
    return 0;
}

int read_json(const char *text, void *field, const struct option_parser *parser,
              struct error *error)
{
    return read_notation(text, NOTATION_JSON, field, error);
}

int read_yaml(const char *text, void *field, const struct option_parser *parser,
              struct error *error)
{
    return read_notation(text, NOTATION_YAML, field, error);
}

/* jansson leaves DEL as it is, and that is a control character too. */
static void print_dump(const char *text, int indent)
{
    for (const char *at = text; at && *at;) {
        size_t length = strcspn(at, "\n\x7f");
        fwrite(at, 1, length, stdout);
        at += length;
        if (*at == '\n')
            printf("\n%*s", indent, "");
        else if (*at)
            fputs("\\u007f", stdout);
        at += *at != '\0';
    }
}

static void print_json(const json_t *value, int indent)
{
    FREED char *text = json_dumps(value, DUMP_FLAGS | JSON_INDENT(2));
    print_dump(text, indent);
}

enum { ESCAPE_LENGTH = 6, FIRST_HIGH = 0xd800, FIRST_LOW = 0xdc00 };

static unsigned long escaped_unit(const char *escape)
{
    return strtoul((char[]){ escape[2], escape[3], escape[4], escape[5], '\0' }, NULL, 16);
}

/* YAML spells its scalars as JSON does, but for characters beyond U+FFFF: it has no surrogates. */
static void print_yaml_scalar(const json_t *value)
{
    FREED char *text = json_dumps(value, DUMP_FLAGS);
    SCOPED_BUFFER(joined);
    for (const char *at = text; at && *at;) {
        unsigned long high = at[0] == '\\' && at[1] == 'u' ? escaped_unit(at) : 0;
        if (high >= FIRST_HIGH && high < FIRST_LOW) {
            unsigned long low = escaped_unit(at + ESCAPE_LENGTH);
            buffer_printf(&joined, "\\U%08lX",
                          0x10000 + ((high - FIRST_HIGH) << 10) + (low - FIRST_LOW));
            at += ESCAPE_LENGTH + ESCAPE_LENGTH;
            continue;
        }
        size_t length = *at == '\\' ? 2 : strcspn(at, "\\");
        buffer_add(&joined, at, length);
        at += length;
    }
    print_dump(buffer_text(&joined), 0);
}

/* Follows a key's colon or a list's dash. */
static void print_yaml(json_t *value, int indent) // NOLINT(misc-no-recursion): our own few levels
{
    if (json_object_size(value) == 0 && json_array_size(value) == 0) {
        putchar(' ');
        print_yaml_scalar(value);
        return;
    }
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member)
    {
        printf("\n%*s%s:", indent, "", key);
        print_yaml(member, indent + 2);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        printf("\n%*s-", indent, "");
        print_yaml(json_array_get(value, i), indent + 2);
    }
}

static void print_start(const struct document *document)
{
    printf(document->notation == NOTATION_YAML ? "%s:" : "{\n  \"%s\": [", document->key);
}

void document_add(struct document *document, json_t *item)
{
    if (document->count == 0)
        print_start(document);
    if (document->notation == NOTATION_YAML) {
        fputs("\n  -", stdout);
        print_yaml(item, 4);
    } else {
        fputs(document->count ? ",\n    " : "\n    ", stdout);
        print_json(item, 4);
    }
    document->count++;
    json_decref(item);
}

static json_t *envelope(const char *cluster)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **version = text_split(&arena, SLURM_INTERFACE, '.', &count);
    return json_pack("{s{s{ss} s{s{ss ss ss} ss so} s{ss}} s[] s[]}", "meta", "plugin",
                     "data_parser", "data_parser/" DATA_PARSER, "slurm", "version", "major",
                     version[0], "minor", version[1], "micro", version[2], "release",
                     SLURM_INTERFACE, "cluster", json_text(cluster), "sluice", "release",
                     sluice_version, "errors", "warnings");
}

/* After the first member. */
static void print_envelope(enum notation notation, const char *cluster)
{
    json_t *rest = envelope(cluster), *member;
    if (notation == NOTATION_YAML) {
        print_yaml(rest, 0);
    } else {
        const char *key;
        json_object_foreach(rest, key, member)
        {
            printf(",\n  \"%s\": ", key);
            print_json(member, 2);
        }
        fputs("\n}", stdout);
    }
    putchar('\n');
    json_decref(rest);
}

void document_end(struct document *document, const char *cluster)
{
    if (document->count == 0)
        print_start(document);
    if (document->notation == NOTATION_YAML)
        fputs(document->count ? "" : " []", stdout);
    else
        fputs(document->count ? "\n  ]" : "]", stdout);
    print_envelope(document->notation, cluster);
}

void document_print(enum notation notation, const char *key, json_t *object, const char *cluster)
{
    printf(notation == NOTATION_YAML ? "%s:" : "{\n  \"%s\": ", key);
    if (notation == NOTATION_YAML)
        print_yaml(object, 2);
    else
        print_json(object, 2);
    json_decref(object);
    print_envelope(notation, cluster);
}
