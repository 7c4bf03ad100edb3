/* Writes msgpack, each number in its shortest form. msgpack-c's packer is not used because it makes
 * a call through a pointer for every tag and value, which was an eighth of the controller's time.
 */
#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

#include <endian.h>

enum { LONGEST_HEAD = 9 };

/* The first bytes of one kind of value: up to `fixed_most` the number is added to `fixed`, and
 * beyond that it follows in 1, 2, 4 or 8 bytes. Zero stands for a form that the kind lacks. */
struct form {
    uint8_t fixed, fixed_most, leads[4];
};

static const struct form unsigned_form = { 0x00, 127, { 0xcc, 0xcd, 0xce, 0xcf } };
static const struct form string_form = { 0xa0, 31, { 0xd9, 0xda, 0xdb } };
static const struct form bytes_form = { .leads = { 0xc4, 0xc5, 0xc6 } };
static const struct form array_form = { 0x90, 15, { 0, 0xdc, 0xdd } };
static const struct form map_form = { 0x80, 15, { 0, 0xde, 0xdf } };

enum { LEAD_FALSE = 0xc2, LEAD_TRUE, LEAD_F64 = 0xcb, LEAD_I8 = 0xd0, LEAST_FIXED = -32 };

static inline void put_lead(struct buffer *out, uint8_t lead, uint64_t number, unsigned width)
{
    char *at = out->capacity - out->size >= LONGEST_HEAD ? out->data + out->size
                                                         : buffer_reserve(out, LONGEST_HEAD);
    *at = (char)lead;
    if (width)
        memcpy(at + 1, &(uint64_t){ htobe64(number << (64 - 8 * width)) }, sizeof number);
    out->size += 1 + width;
}

static inline void put_head(struct buffer *out, const struct form *form, uint64_t number)
{
    if (form->fixed_most && number <= form->fixed_most)
        put_lead(out, (uint8_t)(form->fixed + number), 0, 0);
    else if (form->leads[0] && number <= UINT8_MAX)
        put_lead(out, form->leads[0], number, 1);
    else if (number <= UINT16_MAX)
        put_lead(out, form->leads[1], number, 2);
    else if (number <= UINT32_MAX)
        put_lead(out, form->leads[2], number, 4);
    else
        put_lead(out, form->leads[3], number, 8);
}

static void put_signed(struct buffer *out, int64_t number)
{
    unsigned rank = (number < INT8_MIN) + (number < INT16_MIN) + (number < INT32_MIN);
    if (number >= 0)
        put_head(out, &unsigned_form, (uint64_t)number);
    else if (number >= LEAST_FIXED)
        put_lead(out, (uint8_t)number, 0, 0);
    else
        put_lead(out, (uint8_t)(LEAD_I8 + rank), (uint64_t)number, 1U << rank);
}

static inline void put_blob(struct buffer *out, const struct form *form, struct bytes blob)
{
    put_head(out, form, blob.size);
    buffer_add(out, blob.data, blob.size);
}

static void encode_item(struct buffer *out, const struct wire_field *field, const void *item)
{
    switch ((enum wire_kind)field->kind) {
    case WIRE_BOOL:
        put_lead(out, *(const bool *)item ? LEAD_TRUE : LEAD_FALSE, 0, 0);
        break;
    case WIRE_U32:
    case WIRE_ENUM:
        put_head(out, &unsigned_form, *(const uint32_t *)item);
        break;
    case WIRE_I32:
        put_signed(out, *(const int32_t *)item);
        break;
    case WIRE_U64:
        put_head(out, &unsigned_form, *(const uint64_t *)item);
        break;
    case WIRE_I64:
        put_signed(out, *(const int64_t *)item);
        break;
    case WIRE_F64: {
        uint64_t bits;
        memcpy(&bits, item, sizeof bits);
        put_lead(out, LEAD_F64, bits, sizeof bits);
        break;
    }
    case WIRE_STRING: {
        const char *text = wire_pointer_at(item);
        put_blob(out, &string_form, bytes_of_text(text ? text : ""));
        break;
    }
    case WIRE_BYTES:
        put_blob(out, &bytes_form, *(const struct bytes *)item);
        break;
    case WIRE_RECORD:
        wire_encode(field->record, item, out);
        break;
    }
}

void wire_encode(const struct wire_type *type, const void *value, struct buffer *out)
{
    wire_encode_with(type, value, NULL, out);
}

void wire_encode_with(const struct wire_type *type, const void *value,
                      const struct wire_items *items, struct buffer *out)
{
    const struct wire_field *set[UINT8_MAX + 1];
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        set[count] = &type->fields[i];
        count += wire_is_set(&type->fields[i], value);
    }

    bool has_items = items && items->count;
    put_head(out, &map_form, count + has_items);
    if (has_items) {
        put_head(out, &unsigned_form, items->tag);
        put_head(out, &array_form, items->count);
        buffer_add(out, items->encodings.data, items->encodings.size);
    }
    for (size_t i = 0; i < count; i++) {
        const struct wire_field *field = set[i];
        const void *slot = (const char *)value + field->offset;
        put_head(out, &unsigned_form, field->tag);
        if (!field->max_count) {
            encode_item(out, field, field->kind == WIRE_RECORD ? wire_pointer_at(slot) : slot);
            continue;
        }
        struct wire_list list = wire_list_at(slot);
        put_head(out, &array_form, list.count);
        for (size_t j = 0; j < list.count; j++)
            encode_item(out, field, (const char *)list.items + j * wire_item_size(field));
    }
}
