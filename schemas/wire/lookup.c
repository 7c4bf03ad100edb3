#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

const struct wire_type *wire_message_by_tag(uint32_t tag)
{
    return tag < wire_messages_count ? wire_messages[tag] : NULL;
}

const struct wire_type *wire_narrow(const struct wire_type *type, const uint32_t *tags,
                                    size_t count, const struct wire_type *nested,
                                    struct arena *arena)
{
    bool is_wanted[UINT8_MAX + 1] = { false };
    for (size_t i = 0; i < count; i++)
        if (tags[i] <= UINT8_MAX)
            is_wanted[tags[i]] = true;
    struct wire_field *fields = ARENA_NEW(arena, struct wire_field, type->field_count);
    struct wire_type *narrow = ARENA_NEW(arena, struct wire_type, 1);
    *narrow = (struct wire_type){ .name = type->name, .fields = fields, .size = type->size };
    for (size_t i = 0; i < type->field_count; i++) {
        struct wire_field field = type->fields[i];
        if (nested && field.record && field.record->name == nested->name)
            field.record = nested;
        if (!count || is_wanted[field.tag])
            fields[narrow->field_count++] = field;
    }
    return narrow;
}

const struct wire_field *wire_field_at(const struct wire_type *type, size_t offset)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].offset == offset)
            return &type->fields[i];
    return NULL;
}

const struct wire_value *wire_enum_value(const struct wire_enum *values, uint32_t number)
{
    for (size_t i = 0; i < values->value_count; i++)
        if (values->values[i].number == number)
            return &values->values[i];
    return NULL;
}

const struct wire_value *wire_enum_parse(const struct wire_enum *values, const char *either_label)
{
    for (size_t i = 0; i < values->value_count && !text_is_empty(either_label); i++) {
        const struct wire_value *value = &values->values[i];
        if (text_equal_nocase(value->label, either_label) ||
            text_equal_nocase(value->short_label, either_label))
            return value;
    }
    return NULL;
}

const char *wire_enum_label(const struct wire_enum *values, uint32_t number)
{
    const struct wire_value *value = wire_enum_value(values, number);
    if (!value)
        return "UNKNOWN";
    return value->label ? value->label : value->name;
}
