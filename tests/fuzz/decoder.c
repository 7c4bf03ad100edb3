/* All that a daemon reads from a stranger before it knows who that is: ZMTP, envelope and body. */
#include "broker/local/message.h"
#include "broker/local/zmtp.h"
#include "tests/fuzz/fuzz.h"

static void read_frame(struct bytes input)
{
    struct zmtp_frame frame;
    struct bytes properties;
    zmtp_greeting_fits(input);
    if (!zmtp_read_header(input, &frame) || frame.size > input.size - frame.header_size)
        return;
    struct bytes content = bytes_of(input.data + frame.header_size, frame.size);
    if (zmtp_read_command(content, "READY", &properties))
        assert(zmtp_socket_type(properties).size <= properties.size);
}

/* What was read can be written, copied and read again, and is then the same. */
static void read_body(const struct wire_type *type, struct bytes body, struct arena *arena)
{
    struct error error = { 0 };
    void *value = arena_alloc(arena, 1, type->size);
    if (!accepted(wire_decode(type, body, arena, value, &error), &error))
        return;
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    FREED void *copy = wire_clone(type, value);
    wire_encode(type, copy, &first);
    assert(wire_decode(type, buffer_bytes(&first), arena, value, &error) == 0);
    wire_encode(type, value, &second);
    assert(bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    struct message message;
    struct error error = { 0 };
    read_frame(input);
    accepted(message_parse(input, input, &message, &error), &error);
    if (input.size < 2)
        return;
    size_t tag = (size_t)(input.data[0] << 8 | input.data[1]) % wire_messages_count;
    if (wire_messages[tag])
        read_body(wire_messages[tag], bytes_of(input.data + 2, input.size - 2), arena);
}
