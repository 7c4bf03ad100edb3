/* How the codec finds its way around a generated struct. */
#pragma once

#include "schemas/wire/types.h"

/* A list field and the count that follows it. */
struct wire_list {
    const void *items;
    size_t count;
};

/* One item of a list, where records lie side by side. */
static inline size_t wire_item_size(const struct wire_field *field)
{
    static const uint8_t sizes[] = {
        [WIRE_BOOL] = sizeof(bool),
        [WIRE_U32] = 4,
        [WIRE_I32] = 4,
        [WIRE_ENUM] = 4,
        [WIRE_U64] = 8,
        [WIRE_I64] = 8,
        [WIRE_F64] = 8,
        [WIRE_STRING] = sizeof(char *),
        [WIRE_BYTES] = sizeof(struct bytes),
    };
    return field->kind == WIRE_RECORD ? field->record->size : sizes[field->kind];
}

static inline struct wire_list wire_list_at(const void *slot)
{
    struct wire_list list;
    memcpy(&list, slot, sizeof list);
    return list;
}

static inline const void *wire_pointer_at(const void *slot)
{
    const void *pointer;
    memcpy(&pointer, slot, sizeof pointer);
    return pointer;
}

static inline void wire_set_pointer(void *slot, const void *pointer)
{
    memcpy(slot, &pointer, sizeof pointer);
}

static inline bool wire_is_set(const struct wire_field *field, const void *value)
{
    uint64_t word;
    memcpy(&word, (const char *)value + field->set_at, sizeof word);
    return word & field->set_bits;
}
