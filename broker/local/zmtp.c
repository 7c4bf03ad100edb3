#include "broker/local/zmtp.h"

#include <endian.h>
#include <strings.h>

enum { SIGNATURE_END_AT = 9, MAJOR_AT = 10, MECHANISM_AT = 12, MECHANISM_END = 32 };

static const char socket_type_key[] = "Socket-Type";
static const uint8_t greeting[ZMTP_GREETING_SIZE] = {
    0xff, [8] = 1, [SIGNATURE_END_AT] = 0x7f, [MAJOR_AT] = 3, [MECHANISM_AT] = 'N', 'U', 'L', 'L',
};

static struct bytes after(struct bytes bytes, size_t skipped)
{
    return bytes_of(bytes.data + skipped, bytes.size - skipped);
}

static void add_name(struct buffer *out, const char *name)
{
    buffer_add_char(out, (char)strlen(name));
    buffer_add_text(out, name);
}

void zmtp_add_greeting(struct buffer *out)
{
    buffer_add(out, greeting, sizeof greeting);
}

void zmtp_add_ready(struct buffer *out, const char *socket_type)
{
    SCOPED_BUFFER(property);
    uint32_t length = htobe32((uint32_t)strlen(socket_type));
    add_name(&property, socket_type_key);
    buffer_add(&property, &length, sizeof length);
    buffer_add_text(&property, socket_type);
    zmtp_add_command(out, "READY", buffer_bytes(&property));
}

void zmtp_add_command(struct buffer *out, const char *name, struct bytes data)
{
    size_t begun = zmtp_begin_frame(out, ZMTP_COMMAND);
    add_name(out, name);
    buffer_add(out, data.data, data.size);
    zmtp_end_frame(out, begun);
}

void zmtp_add_frame(struct buffer *out, unsigned flags, struct bytes content)
{
    size_t begun = zmtp_begin_frame(out, flags);
    buffer_add(out, content.data, content.size);
    zmtp_end_frame(out, begun);
}

/* Always the long form, which is good for any size, so that the size can be filled in afterwards.
 */
size_t zmtp_begin_frame(struct buffer *out, unsigned flags)
{
    buffer_add_char(out, (char)(flags | ZMTP_LONG));
    buffer_add_repeated(out, 0, sizeof(uint64_t));
    return out->size;
}

void zmtp_end_frame(struct buffer *out, size_t begun)
{
    uint64_t size = htobe64(out->size - begun);
    memcpy(out->data + begun - sizeof size, &size, sizeof size);
}

bool zmtp_greeting_fits(struct bytes input)
{
    for (size_t i = 0; i < input.size && i < MECHANISM_END; i++) {
        bool fixed = i == 0 || i == SIGNATURE_END_AT || i >= MECHANISM_AT;
        if ((fixed && input.data[i] != greeting[i]) || (i == MAJOR_AT && input.data[i] < 3))
            return false;
    }
    return true;
}

bool zmtp_read_header(struct bytes input, struct zmtp_frame *out)
{
    if (input.size == 0)
        return false;
    *out = (struct zmtp_frame){ input.data[0], input.data[0] & ZMTP_LONG ? 9 : 2, 0 };
    if (input.size < out->header_size)
        return false;
    for (size_t i = 1; i < out->header_size; i++)
        out->size = out->size << 8 | input.data[i];
    return true;
}

bool zmtp_read_command(struct bytes content, const char *name, struct bytes *data)
{
    size_t length = strlen(name);
    if (content.size <= length || content.data[0] != length ||
        memcmp(content.data + 1, name, length) != 0)
        return false;
    *data = after(content, 1 + length);
    return true;
}

struct bytes zmtp_socket_type(struct bytes properties)
{
    uint32_t size;
    while (properties.size > 0 && properties.size >= 1 + properties.data[0] + sizeof size) {
        struct bytes key = bytes_of(properties.data + 1, properties.data[0]);
        memcpy(&size, key.data + key.size, sizeof size);
        size = be32toh(size);
        properties = after(properties, 1 + key.size + sizeof size);
        if (size > properties.size)
            break;
        if (key.size == strlen(socket_type_key) &&
            strncasecmp((const char *)key.data, socket_type_key, key.size) == 0)
            return bytes_of(properties.data, size);
        properties = after(properties, size);
    }
    return bytes_of("", 0);
}
