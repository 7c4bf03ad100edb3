/* A binary heap of items that know their place in it, so that any one can be moved or removed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_item {
    uint32_t place; /* counts from 1; zero while it is in no heap */
};

/* Ready once `before` is set. */
struct heap {
    bool (*before)(const struct heap_item *a, const struct heap_item *b);
    union {
        struct heap_item *only; /* while capacity is zero: most heaps never have a second item */
        struct heap_item **many;
    };
    uint32_t count, capacity;
};

void heap_release(struct heap *heap);
void heap_put(struct heap *heap, struct heap_item *item); /* adds it, or moves it after a change */
void heap_remove(struct heap *heap, struct heap_item *item); /* harmless if it is in none */
void heap_reorder(struct heap *heap); /* after a change to any number of its items */
/* What follows the item directly, on side 0 or 1; NULL if nothing does. */
struct heap_item *heap_child(const struct heap *heap, const struct heap_item *item, uint32_t side);

/* From 0 to count - 1, in no useful order. */
static inline struct heap_item *heap_at(const struct heap *heap, uint32_t index)
{
    return heap->capacity ? heap->many[index] : heap->only;
}

/* NULL if it is empty. */
static inline struct heap_item *heap_first(const struct heap *heap)
{
    return heap->count ? heap_at(heap, 0) : NULL;
}
