#include "schemas/base/error.h"

#include "schemas/base/buffer.h"
#include "schemas/wire/wire.h"

#include <errno.h>

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80; /* in UTF-8 */
}

/* A long value in the middle must not push out the cure, which comes last. */
static void keep(struct error *error, struct buffer *text)
{
    static const char gap[] = " ... ";
    const size_t half = (sizeof error->message - sizeof gap) / 2;
    const char *whole = buffer_text(text);
    if (text->size < sizeof error->message) {
        memcpy(error->message, whole, text->size + 1);
        return;
    }
    size_t head = half, tail = text->size - half;
    while (head > 0 && continues_character(whole[head]))
        head--;
    while (continues_character(whole[tail]))
        tail++;
    char *end = mempcpy(error->message, whole, head);
    end = mempcpy(end, gap, sizeof gap - 1);
    memcpy(end, whole + tail, text->size - tail + 1);
}

void error_set(struct error *error, enum error_code code, const char *format, ...)
{
    SCOPED_BUFFER(text);
    const struct wire_value *known = wire_enum_value(&error_code_enum, code);
    if (known && known->label)
        buffer_printf(&text, "%s: ", known->label);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    error->code = code;
    keep(error, &text);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    struct buffer text = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_printf(&text, ": %s", strerror(cause));
    error->code = ERROR_CODE_SYSTEM;
    keep(error, &text);
    buffer_release(&text);
    errno = cause;
}

void error_prefix(struct error *error, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_printf(&text, ": %s", error->message);
    keep(error, &text);
}
