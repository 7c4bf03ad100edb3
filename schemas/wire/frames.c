#include "schemas/wire/frames.h"

void frame_add(const struct wire_type *type, const void *value, struct buffer *out)
{
    uint32_t size = 0;
    size_t start = out->size;
    buffer_add(out, &size, sizeof size);
    wire_encode(type, value, out);
    size = (uint32_t)(out->size - start - sizeof size);
    memcpy(out->data + start, &size, sizeof size);
}

bool frame_take(struct bytes *rest, struct bytes *body)
{
    uint32_t size;
    if (rest->size < sizeof size)
        return false;
    memcpy(&size, rest->data, sizeof size);
    if (rest->size - sizeof size < size)
        return false;
    *body = bytes_of(rest->data + sizeof size, size);
    *rest = bytes_of(body->data + size, rest->size - sizeof size - size);
    return true;
}
