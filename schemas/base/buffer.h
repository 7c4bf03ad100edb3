/* Bytes or text that grow at the end. A zeroed buffer is empty and ready. */
#pragma once

#include "schemas/base/bytes.h"
#include "schemas/base/memory.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

#define SCOPED_BUFFER(name) OWNED(buffer_release) struct buffer name = { 0 }

void buffer_release(struct buffer *buffer); /* and it is empty and ready again */

/* Room for `more` bytes at the end. The caller adds what it wrote there to size. */
char *buffer_reserve(struct buffer *buffer, size_t more) __attribute__((returns_nonnull));

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char character);
void buffer_add_repeated(struct buffer *buffer, char character, size_t count);
void buffer_add_number(struct buffer *buffer, uint64_t number);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void buffer_drop_front(struct buffer *buffer, size_t size);

/* The content with a NUL after it: borrowed until the next change, or taken for free(). */
const char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}
