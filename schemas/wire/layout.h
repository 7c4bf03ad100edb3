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
    const char *slot = (const char *)value + field->offset;
    if (field->max_count)
        return wire_list_at(slot).count > 0;
    switch (field->kind) {
    case WIRE_BOOL:
        return *slot != 0;
    case WIRE_U32:
    case WIRE_I32:
    case WIRE_ENUM:
        return memcmp(slot, &(uint32_t){ 0 }, sizeof(uint32_t)) != 0;
    case WIRE_BYTES:
        return ((const struct bytes *)(const void *)slot)->size > 0;
    case WIRE_STRING:
    case WIRE_RECORD:
        return wire_pointer_at(slot) != NULL;
    default:
        return memcmp(slot, &(uint64_t){ 0 }, sizeof(uint64_t)) != 0;
    }
}
