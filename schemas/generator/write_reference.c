/* Writes the protocol reference, as Markdown, with a section for each .schema file. */
#include "schemas/generator/schema.h"

#include <inttypes.h>
#include <string.h>

static const char preface[] =
    "# Protocol reference\n\n"
    "Generated from `schemas/*.schema`; `cmake --build build/default --target reference` writes it "
    "again.\n"
    "[The bus](bus.md) tells how to connect and gives an example.\n\n"
    "A record or message is a msgpack map from tag to value. A field that is absent is zero, "
    "false\n"
    "or empty, and readers skip tags that they do not know. The limit of a number is its largest\n"
    "value; that of a string or of bytes is its length. Any request may be answered with\n"
    "[failure](#failure).\n";

static void write_limit(const struct schema *schema, const struct member *field, FILE *out)
{
    bool sized = strcmp(field->type, "string") == 0 || strcmp(field->type, "bytes") == 0;
    if (field->list)
        fprintf(out, "%" PRIu64 " items%s", member_max_count(schema, field), sized ? " of " : "");
    if (sized || (!field->list && field->max))
        fprintf(out, "%" PRIu64, member_max(schema, field));
}

static void write_fields(const struct schema *schema, const struct declaration *type, FILE *out)
{
    if (type->member_count > 0)
        fputs("\n| Tag | Field | Type | Limit | Meaning |\n|---|---|---|---|---|\n", out);
    for (size_t i = 0; i < type->member_count; i++) {
        const struct member *field = &type->members[i];
        fprintf(out, "| %" PRIu64 " | `%s` | %s", field->tag, field->name,
                field->list ? "list of " : "");
        if (primitive_find(field->type))
            fputs(field->type, out);
        else
            fprintf(out, "[%s](#%s)", field->type, field->type);
        fputs(" | ", out);
        write_limit(schema, field, out);
        fprintf(out, " | %s%s |\n", field->required ? "Required. " : "", field->doc);
    }
}

static void write_values(const struct declaration *type, FILE *out)
{
    if (type->open)
        fputs("Later releases may add values.\n", out);
    fputs("\n| Value | Name | Shown as | Meaning |\n|---|---|---|---|\n", out);
    for (size_t i = 0; i < type->member_count; i++) {
        const struct member *value = &type->members[i];
        fprintf(out, "| %" PRIu64 " | `%s` | %s%s%s | %s |\n", value->tag, value->name,
                value->label ? value->label : "", value->short_label ? ", " : "",
                value->short_label ? value->short_label : "", value->doc);
    }
}

static void write_roles(const char *lead, const char *const *roles, FILE *out)
{
    for (size_t i = 0; roles[i]; i++)
        fprintf(out, "%s%s", i ? " or " : lead, roles[i]);
}

static void write_route(const struct declaration *message, FILE *out)
{
    fprintf(out, "Message %" PRIu64, message->number);
    write_roles(", from ", message->from, out);
    write_roles(" to ", message->to, out);
    fputc('.', out);
    if (message->reply)
        fprintf(out, " Reply: [%s](#%s).", message->reply, message->reply);
    if (message->changes)
        fputs(" A retry with the same token gets the stored reply.", out);
    if (message->waits)
        fputs(" It has no time to live unless the envelope gives one.", out);
    fputs("\n\n", out);
}

void write_reference(const struct schema *schema, FILE *out)
{
    fputs(preface, out);
    for (size_t i = 0; i < schema->count; i++) {
        const struct declaration *each = &schema->declarations[i];
        bool new_file = i == 0 || each[-1].place.file != each->place.file;
        if (new_file)
            fprintf(out, "\n## %s\n", basename(each->place.file));
        if (each->kind == CONSTANT) {
            if (new_file || each[-1].kind != CONSTANT)
                fputs("\n| Constant | Value | Meaning |\n|---|---|---|\n", out);
            fprintf(out, "| `%s` | %" PRIu64 " | %s |\n", each->name, each->number, each->doc);
            continue;
        }
        fprintf(out, "\n### %s\n\n", each->name);
        if (each->kind == MESSAGE)
            write_route(each, out);
        fprintf(out, "%s\n", each->doc);
        if (each->kind == ENUM)
            write_values(each, out);
        else
            write_fields(schema, each, out);
    }
}
