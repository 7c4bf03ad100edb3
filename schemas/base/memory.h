/* Allocation that never returns NULL, and variables that clean up after themselves. Every size that
 * a user controls is limited before it gets here, so running out of memory is fatal. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Calls destroy(&variable) when the variable goes out of scope; not on exit(). */
#define OWNED(destroy) __attribute__((cleanup(destroy), unused))
#define FREED OWNED(free_pointer)

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text); /* NULL for NULL */
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

static inline void free_pointer(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

/* Closes *fd unless it is negative, sets it to -1, and leaves errno alone. For OWNED too. */
void close_fd(int *fd);

/* Appends to a heap array that began as NULL with a count of 0, and that only this macro grows. */
#define APPEND(items, count, ...)                                                            \
    do {                                                                                     \
        (items) = grow_for_one_more((void *)(items), (count), sizeof(__typeof__(*(items)))); \
        (items)[(count)] = (__VA_ARGS__);                                                    \
        (count)++;                                                                           \
    } while (0)
void *grow_for_one_more(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
