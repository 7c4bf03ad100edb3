#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

#include <msgpack/pack.h>

static int append(void *out, const char *data, size_t size)
{
    buffer_add(out, data, size);
    return 0;
}

static void encode_record(msgpack_packer *packer, const struct wire_type *type, const void *value);

static void encode_item(msgpack_packer *packer, const struct wire_field *field, const void *item)
{
    switch ((enum wire_kind)field->kind) {
    case WIRE_BOOL:
        if (*(const bool *)item)
            msgpack_pack_true(packer);
        else
            msgpack_pack_false(packer);
        break;
    case WIRE_U32:
    case WIRE_ENUM:
        msgpack_pack_uint32(packer, *(const uint32_t *)item);
        break;
    case WIRE_I32:
        msgpack_pack_int32(packer, *(const int32_t *)item);
        break;
    case WIRE_U64:
        msgpack_pack_uint64(packer, *(const uint64_t *)item);
        break;
    case WIRE_I64:
        msgpack_pack_int64(packer, *(const int64_t *)item);
        break;
    case WIRE_F64:
        msgpack_pack_double(packer, *(const double *)item);
        break;
    case WIRE_STRING: {
        const char *text = wire_pointer_at(item);
        msgpack_pack_str_with_body(packer, text, text ? strlen(text) : 0);
        break;
    }
    case WIRE_BYTES: {
        const struct bytes *bytes = item;
        msgpack_pack_bin_with_body(packer, bytes->data, bytes->size);
        break;
    }
    case WIRE_RECORD:
        encode_record(packer, field->record, item);
        break;
    }
}

static void encode_record(msgpack_packer *packer, const struct wire_type *type, const void *value)
{
    const struct wire_field *set[UINT8_MAX];
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++)
        if (wire_is_set(&type->fields[i], value))
            set[count++] = &type->fields[i];

    msgpack_pack_map(packer, count);
    for (size_t i = 0; i < count; i++) {
        const struct wire_field *field = set[i];
        const void *slot = (const char *)value + field->offset;
        msgpack_pack_uint8(packer, field->tag);
        if (!field->max_count) {
            encode_item(packer, field, field->kind == WIRE_RECORD ? wire_pointer_at(slot) : slot);
            continue;
        }
        struct wire_list list = wire_list_at(slot);
        msgpack_pack_array(packer, list.count);
        for (size_t j = 0; j < list.count; j++)
            encode_item(packer, field, (const char *)list.items + j * wire_item_size(field));
    }
}

void wire_encode(const struct wire_type *type, const void *value, struct buffer *out)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append);
    encode_record(&packer, type, value);
}
