/* Memory that is released all at once. A zeroed arena is empty and ready. */
#pragma once

#include "schemas/base/bytes.h"
#include "schemas/base/memory.h"

struct arena {
    struct arena_block *newest;
    size_t used; /* of the newest block */
};

#define SCOPED_ARENA(name) OWNED(arena_release) struct arena name = { 0 }
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc((arena), (count), sizeof(type)))

void arena_release(struct arena *arena); /* and it is empty and ready again */
void *arena_alloc(struct arena *arena, size_t count, size_t size) /* zeroed */
    __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text);                 /* NULL for NULL */
char *arena_strndup(struct arena *arena, const char *text, size_t length); /* exactly that long */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
struct bytes arena_bytes(struct arena *arena, struct bytes bytes);
