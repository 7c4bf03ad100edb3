/* Writes the structs, and the tables that the one codec walks. No logic is generated. */
#include "schemas/generator/schema.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char banner[] = "/* Generated from the .schema files. */\n";

static bool is_struct(const struct declaration *declaration)
{
    return declaration->kind == RECORD || declaration->kind == MESSAGE;
}

static void write_upper(FILE *out, const char *prefix, const char *name)
{
    for (; *prefix; prefix++)
        fputc(toupper((unsigned char)*prefix), out);
    fputc('_', out);
    for (; *name; name++)
        fputc(toupper((unsigned char)*name), out);
}

static void write_enum(const struct declaration *declaration, FILE *out)
{
    fprintf(out, "\nenum %s {\n", declaration->name);
    for (size_t i = 0; i < declaration->member_count; i++) {
        fputs("    ", out);
        write_upper(out, declaration->name, declaration->members[i].name);
        fprintf(out, " = %" PRIu64 ",\n", declaration->members[i].tag);
    }
    fprintf(out, "};\nextern const struct wire_enum %s_enum;\n", declaration->name);
}

static size_t alignment(const struct schema *schema, const struct member *field)
{
    const struct primitive *primitive = primitive_find(field->type);
    if (field->list)
        return 8;
    if (primitive)
        return primitive->alignment;
    return schema_find(schema, field->type)->kind == ENUM ? 4 : 8;
}

static void write_field(const struct schema *schema, const struct member *field, FILE *out)
{
    const struct primitive *primitive = primitive_find(field->type);
    bool record = !primitive && is_struct(schema_find(schema, field->type));
    if (primitive)
        fprintf(out, "    %s", primitive->c_type);
    else
        fprintf(out, "    %s %s", record ? "struct" : "enum", field->type);
    fprintf(out, " %s%s;\n", field->list || record ? "const *" : "", field->name);
    if (field->list)
        fprintf(out, "    size_t %s_count;\n", field->name);
}

static void write_struct(const struct schema *schema, const struct declaration *type, FILE *out)
{
    fprintf(out, "\nstruct %s {\n", type->name);
    for (size_t size = 8; size > 0; size /= 2) /* widest first, so that there is no padding */
        for (size_t i = 0; i < type->member_count; i++)
            if (alignment(schema, &type->members[i]) == size)
                write_field(schema, &type->members[i], out);
    if (type->member_count == 0)
        fputs("    char nothing;\n", out);
    fprintf(out, "} __attribute__((aligned(8)));\nextern const struct wire_type %s_type;\n",
            type->name);
    if (type->kind == MESSAGE) {
        fputs("enum { ", out);
        write_upper(out, "tag", type->name);
        fprintf(out, " = %" PRIu64 " };\n", type->number);
    }
}

void write_header(const struct schema *schema, FILE *out)
{
    const struct declaration *begin = schema->declarations, *end = begin + schema->count;
    fprintf(out, "%s#pragma once\n\n#include \"schemas/wire/types.h\"\n\n", banner);
    for (const struct declaration *each = begin; each < end; each++) {
        if (each->kind == CONSTANT)
            fprintf(out, "#define %s %" PRIu64 "%s\n", each->name, each->number,
                    each->number > INT32_MAX ? "U" : "");
        else if (is_struct(each))
            fprintf(out, "struct %s;\n", each->name);
    }
    for (const struct declaration *each = begin; each < end; each++)
        if (each->kind == ENUM)
            write_enum(each, out);
    for (const struct declaration *each = begin; each < end; each++)
        if (is_struct(each))
            write_struct(schema, each, out);
}

static void write_enum_table(const struct declaration *declaration, FILE *out)
{
    fprintf(out, "\nstatic const struct wire_value %s_values[] = {\n", declaration->name);
    for (size_t i = 0; i < declaration->member_count; i++) {
        const struct member *value = &declaration->members[i];
        fprintf(out, "    { .number = %" PRIu64 ", .name = \"%s\"", value->tag, value->name);
        if (value->label)
            fprintf(out, ", .label = \"%s\"", value->label);
        if (value->short_label)
            fprintf(out, ", .short_label = \"%s\"", value->short_label);
        fputs(" },\n", out);
    }
    fprintf(out, "};\nconst struct wire_enum %s_enum = { \"%s\", %s_values, %zu, %d };\n",
            declaration->name, declaration->name, declaration->name, declaration->member_count,
            declaration->open);
}

static void write_field_row(const struct schema *schema, const struct declaration *owner,
                            const struct member *field, FILE *out)
{
    const struct primitive *primitive = primitive_find(field->type);
    fprintf(out, "    { .name = \"%s\", .tag = %" PRIu64 ", .offset = offsetof(struct %s, %s), ",
            field->name, field->tag, owner->name, field->name);
    fprintf(out, "WIRE_SET_BY(struct %s, %s%s), ", owner->name, field->name,
            field->list                         ? "_count"
            : strcmp(field->type, "bytes") == 0 ? ".size"
                                                : "");
    if (primitive)
        fprintf(out, ".kind = %s", primitive->wire_kind);
    else if (schema_find(schema, field->type)->kind == ENUM)
        fprintf(out, ".kind = WIRE_ENUM, .values = &%s_enum", field->type);
    else
        fprintf(out, ".kind = WIRE_RECORD, .record = &%s_type", field->type);
    fprintf(out, ", .max = %" PRIu64 "U, .max_count = %" PRIu64 ", .required = %d },\n",
            member_max(schema, field), member_max_count(schema, field), field->required);
}

static void write_roles(const char *name, const char *const *roles, FILE *out)
{
    fprintf(out, ",\n    .%s = 0", name);
    for (; *roles; roles++) {
        fputs(" | ", out);
        write_upper(out, "role", *roles);
    }
}

static void write_type_table(const struct schema *schema, const struct declaration *type, FILE *out)
{
    if (type->member_count > 0) {
        fprintf(out, "\nstatic const struct wire_field %s_fields[] = {\n", type->name);
        for (size_t i = 0; i < type->member_count; i++)
            write_field_row(schema, type, &type->members[i], out);
        fprintf(out, "};\nstatic const uint8_t %s_places[] = {", type->name);
        for (size_t i = 0; i < type->member_count; i++)
            fprintf(out, " [%" PRIu64 "] = %zu,", type->members[i].tag, i + 1);
        fputs(" };\n", out);
    }
    fprintf(out,
            "const struct wire_type %s_type = {\n    .name = \"%s\", .size = sizeof(struct %s)",
            type->name, type->name, type->name);
    if (type->member_count > 0)
        fprintf(out,
                ",\n    .fields = %s_fields, .field_count = %zu, .places = %s_places, .place_count "
                "= sizeof %s_places",
                type->name, type->member_count, type->name, type->name);
    size_t required = 0;
    for (size_t i = 0; i < type->member_count; i++)
        required += type->members[i].required;
    fprintf(out, ", .has_required = %d", required > 0);
    if (type->kind == MESSAGE) {
        fprintf(out, ",\n    .tag = %" PRIu64 ", .changes = %d, .waits = %d", type->number,
                type->changes, type->waits);
        write_roles("senders", type->from, out);
        write_roles("receivers", type->to, out);
        if (type->reply)
            fprintf(out, ",\n    .reply = &%s_type", type->reply);
    }
    fputs("\n};\n", out);
}

void write_tables(const struct schema *schema, FILE *out)
{
    const struct declaration *begin = schema->declarations, *end = begin + schema->count;
    fprintf(out, "%s#include \"schemas/messages.h\"\n", banner);
    for (const struct declaration *each = begin; each < end; each++) {
        if (each->kind == ENUM)
            write_enum_table(each, out);
        else if (is_struct(each))
            write_type_table(schema, each, out);
    }
    fputs("\nconst struct wire_type *const wire_messages[] = {\n", out);
    for (const struct declaration *each = begin; each < end; each++)
        if (each->kind == MESSAGE)
            fprintf(out, "    [%" PRIu64 "] = &%s_type,\n", each->number, each->name);
    fputs("};\nconst size_t wire_messages_count = sizeof wire_messages / sizeof *wire_messages;\n",
          out);
}
