#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

const struct wire_type *wire_message_by_tag(uint32_t tag)
{
    return tag < wire_messages_count ? wire_messages[tag] : NULL;
}

const struct wire_field *wire_field_by_tag(const struct wire_type *type, uint64_t tag)
{
    return tag < type->place_count && type->places[tag] ? &type->fields[type->places[tag] - 1]
                                                        : NULL;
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
