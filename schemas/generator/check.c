/* Resolves names and limits across the .schema files, and refuses what would break the protocol. */
#include "schemas/generator/schema.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MESSAGE_TAG = 1023, MAX_FIELD_TAG = 255 };

static const struct primitive primitives[] = {
    { "bool", "bool", "WIRE_BOOL", 1, 1 },
    { "u32", "uint32_t", "WIRE_U32", UINT32_MAX, 4 },
    { "i32", "int32_t", "WIRE_I32", INT32_MAX, 4 },
    { "u64", "uint64_t", "WIRE_U64", UINT64_MAX, 8 },
    { "i64", "int64_t", "WIRE_I64", INT64_MAX, 8 },
    { "f64", "double", "WIRE_F64", 0, 8 },
    { "string", "const char *", "WIRE_STRING", 1024, 8 },
    { "bytes", "struct bytes", "WIRE_BYTES", 1024, 8 },
};

const struct primitive *primitive_find(const char *name)
{
    for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++)
        if (strcmp(primitives[i].name, name) == 0)
            return &primitives[i];
    return NULL;
}

const struct declaration *schema_find(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->declarations[i].name, name) == 0)
            return &schema->declarations[i];
    return NULL;
}

static uint64_t limit_value(const struct schema *schema, struct place place, const char *limit)
{
    if (isdigit((unsigned char)*limit))
        return strtoull(limit, NULL, 10);
    const struct declaration *constant = schema_find(schema, limit);
    if (!constant || constant->kind != CONSTANT)
        mistake(place, "no constant is named %s", limit);
    return constant->number;
}

uint64_t member_max(const struct schema *schema, const struct member *member)
{
    const char *limit = member->list ? member->each : member->max;
    const struct primitive *primitive = primitive_find(member->type);
    if (limit)
        return limit_value(schema, member->place, limit);
    return primitive ? primitive->default_max : 0;
}

uint64_t member_max_count(const struct schema *schema, const struct member *member)
{
    return member->list ? limit_value(schema, member->place, member->max) : 0;
}

static void check_field(const struct schema *schema, const struct member *field)
{
    const struct declaration *type = schema_find(schema, field->type);
    if (!primitive_find(field->type) && (!type || type->kind == CONSTANT))
        mistake(field->place, "no type is named %s", field->type);
    if (field->tag < 1 || field->tag > MAX_FIELD_TAG)
        mistake(field->place, "a field's tag is from 1 to %d", MAX_FIELD_TAG);
    if (field->list && !field->max)
        mistake(field->place, "a list must state its limit: max COUNT");
    member_max(schema, field);
    member_max_count(schema, field);
}

static void check_members(const struct schema *schema, const struct declaration *owner)
{
    for (size_t i = 0; i < owner->member_count; i++) {
        const struct member *member = &owner->members[i];
        if (!member->doc)
            mistake(member->place, "%s has no description", member->name);
        if (i > 0 && member->tag <= member[-1].tag)
            mistake(member->place, "tag %" PRIu64 " is used twice or is out of order", member->tag);
        for (size_t j = 0; j < i; j++)
            if (strcmp(owner->members[j].name, member->name) == 0)
                mistake(member->place, "%s is declared twice", member->name);
        if (owner->kind != ENUM)
            check_field(schema, member);
    }
}

static void check_message(const struct schema *schema, const struct declaration *message)
{
    if (message->number < 1 || message->number > MAX_MESSAGE_TAG)
        mistake(message->place, "a message's tag is from 1 to %d", MAX_MESSAGE_TAG);
    for (const struct declaration *other = schema->declarations; other < message; other++)
        if (other->kind == MESSAGE && other->number == message->number)
            mistake(message->place, "tag %" PRIu64 " belongs to %s", other->number, other->name);
    const struct declaration *reply = message->reply ? schema_find(schema, message->reply) : NULL;
    if (message->reply && (!reply || reply->kind != MESSAGE))
        mistake(message->place, "no message is named %s", message->reply);
}

void schema_check(const struct schema *schema)
{
    for (size_t i = 0; i < schema->count; i++) {
        const struct declaration *declaration = &schema->declarations[i];
        if (schema_find(schema, declaration->name) != declaration)
            mistake(declaration->place, "%s is declared twice", declaration->name);
        if (!declaration->doc)
            mistake(declaration->place, "%s has no description", declaration->name);
        if (declaration->kind == MESSAGE)
            check_message(schema, declaration);
        check_members(schema, declaration);
    }
}
