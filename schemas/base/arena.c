#include "schemas/base/arena.h"

#include "schemas/base/buffer.h"

enum { FIRST_BLOCK = 960, LARGEST_BLOCK = 64 * 1024, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *older;
    size_t capacity;
    char data[];
};

void arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (struct arena){ 0 };
}

static struct arena_block *block_new(size_t capacity)
{
    struct arena_block *block = xmalloc(sizeof *block + capacity);
    block->capacity = capacity;
    return block;
}

static char *take(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->newest || arena->newest->capacity - arena->used < size) {
        size_t capacity = arena->newest ? arena->newest->capacity * 2 : FIRST_BLOCK;
        if (capacity > LARGEST_BLOCK)
            capacity = LARGEST_BLOCK;
        if (capacity < size)
            capacity = size;
        struct arena_block *block = block_new(capacity);
        block->older = arena->newest;
        arena->newest = block;
        arena->used = 0;
    }
    arena->used += size;
    return arena->newest->data + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        abort();
    return memset(take(arena, total), 0, total);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1);
    if (length > 0)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return arena_strndup(arena, text.data, text.size);
}

struct bytes arena_bytes(struct arena *arena, struct bytes bytes)
{
    return bytes_of(arena_strndup(arena, (const char *)bytes.data, bytes.size), bytes.size);
}
