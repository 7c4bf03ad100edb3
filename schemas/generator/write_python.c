/* Writes the Python package's classes: the requests that clients may make, and all they lead to. */
#include "schemas/generator/schema.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char preface[] =
    "\"\"\"The messages of the bus. Generated from schemas/*.schema: do not edit.\"\"\"\n\n"
    "# fmt: off\n"
    "from __future__ import annotations\n\n"
    "from dataclasses import dataclass, field\n"
    "from typing import Annotated\n\n"
    "from .wire import Labelled, Message, Record, Request\n\n";

/* No request leads to these: they are frames, or travel as bytes. */
static const char *const roots[] = { "envelope", "failure", "step_command" };

static const char *const taken_names =
    " and as assert async await break class continue def del elif else except finally for from "
    "global if import in is lambda nonlocal not or pass raise return try while with yield "
    "bool bytes field float int list str ";

struct writer {
    const struct schema *schema;
    bool wanted[MAX_DECLARATIONS];
};

static void want(struct writer *writer, const char *name)
{
    const struct declaration *type = name ? schema_find(writer->schema, name) : NULL;
    if (!type || writer->wanted[type - writer->schema->declarations])
        return;
    writer->wanted[type - writer->schema->declarations] = true;
    want(writer, type->reply);
    for (size_t i = 0; i < type->member_count; i++)
        want(writer, type->members[i].type);
}

static bool is_clients_request(const struct declaration *type)
{
    for (size_t i = 0; type->reply && type->from[i]; i++)
        if (!strcmp(type->from[i], "user") || !strcmp(type->from[i], "operator") ||
            !strcmp(type->from[i], "admin"))
            return true;
    return false;
}

static void write_class_name(const char *name, FILE *out)
{
    for (const char *next = name; *next; next++)
        if (*next != '_')
            fputc(next == name || next[-1] == '_' ? toupper((unsigned char)*next) : *next, out);
}

static void write_doc(const char *indent, const char *doc, FILE *out)
{
    fprintf(out, "%s\"\"\"", indent);
    for (const char *next = doc; *next; next++)
        fprintf(out, *next == '\\' || *next == '"' ? "\\%c" : "%c", *next);
    fputs("\"\"\"\n", out);
}

static void write_enum(const struct declaration *type, FILE *out)
{
    fputs("\n\nclass ", out);
    write_class_name(type->name, out);
    fputs("(Labelled):\n", out);
    write_doc("    ", type->doc, out);
    for (size_t i = 0; i < type->member_count; i++) {
        const struct member *value = &type->members[i];
        fputs("    ", out);
        for (const char *next = value->name; *next; next++)
            fputc(toupper((unsigned char)*next), out);
        fprintf(out, " = %" PRIu64 ", \"%s\"\n", value->tag,
                value->label ? value->label : value->name);
        write_doc("    ", value->doc, out);
    }
}

/* An empty text is not an absent one: it can clear a comment. */
static void write_field(const struct schema *schema, const struct member *field, FILE *out)
{
    static const struct {
        const char *name, *python, *absent;
    } simple[] = { { "bool", "bool", "False" },
                   { "f64", "float", "0.0" },
                   { "string", "str", NULL },
                   { "bytes", "bytes", "b\"\"" },
                   { NULL, "int", "0" } };
    size_t row = 0;
    while (simple[row].name && strcmp(simple[row].name, field->type) != 0)
        row++;
    const struct declaration *type = schema_find(schema, field->type);
    bool is_enum = type && type->kind == ENUM;
    bool is_optional = !field->list && !is_enum && (type || !simple[row].absent);

    char word[128];
    snprintf(word, sizeof word, " %s ", field->name);
    fprintf(out, "    %s%s: Annotated[%s", field->name, strstr(taken_names, word) ? "_" : "",
            field->list ? "list[" : "");
    if (type)
        write_class_name(type->name, out);
    else
        fputs(simple[row].python, out);
    fprintf(out, "%s, %" PRIu64 "] = ",
            field->list   ? "]"
            : is_optional ? " | None"
                          : "",
            field->tag);
    if (field->list) {
        fputs("field(default_factory=list)\n", out);
    } else if (is_enum) {
        write_class_name(type->name, out);
        fputs(".zero()\n", out);
    } else {
        fprintf(out, "%s\n", is_optional ? "None" : simple[row].absent);
    }
    write_doc("    ", field->doc, out);
}

static void write_record(const struct schema *schema, const struct declaration *type, FILE *out)
{
    fputs("\n\n@dataclass(kw_only=True, repr=False)\nclass ", out);
    write_class_name(type->name, out);
    if (type->reply) {
        fputs("(Request[\"", out);
        write_class_name(type->reply, out);
        fputs("\"]):\n", out);
    } else {
        fputs(type->kind == MESSAGE ? "(Message):\n" : "(Record):\n", out);
    }
    write_doc("    ", type->doc, out);
    if (type->kind == MESSAGE)
        fprintf(out, "    TAG = %" PRIu64 "\n", type->number);
    if (type->waits)
        fputs("    WAITS = True\n", out);
    for (size_t i = 0; i < type->member_count; i++)
        write_field(schema, &type->members[i], out);
}

void write_python(const struct schema *schema, FILE *out)
{
    struct writer writer = { .schema = schema };
    const struct declaration *all = schema->declarations;
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++)
        want(&writer, roots[i]);
    for (size_t i = 0; i < schema->count; i++)
        if (is_clients_request(&all[i]))
            want(&writer, all[i].name);

    fputs(preface, out);
    for (size_t i = 0; i < schema->count; i++)
        if (all[i].kind == CONSTANT)
            fprintf(out, "%s = %" PRIu64 "\n", all[i].name, all[i].number);
    for (size_t i = 0; i < schema->count; i++)
        if (writer.wanted[i] && all[i].kind == ENUM)
            write_enum(&all[i], out);
    for (size_t i = 0; i < schema->count; i++)
        if (writer.wanted[i] && (all[i].kind == RECORD || all[i].kind == MESSAGE))
            write_record(schema, &all[i], out);
}
