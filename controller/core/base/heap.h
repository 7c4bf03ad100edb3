/* A binary heap of items that know their place in it, so that any one can be moved or removed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct heap_item {
    uint32_t place; /* counts from 1; zero while it is in no heap */
};

/* Ready once `before` is set. */
struct heap {
    bool (*before)(const struct heap_item *a, const struct heap_item *b);
    struct heap_item **items;
    uint32_t count, capacity;
};

void heap_release(struct heap *heap);
void heap_put(struct heap *heap, struct heap_item *item); /* adds it, or moves it after a change */
void heap_remove(struct heap *heap, struct heap_item *item); /* harmless if it is in none */
void heap_reorder(struct heap *heap); /* after a change to any number of its items */
/* What follows the item directly, on side 0 or 1; NULL if nothing does. */
struct heap_item *heap_child(const struct heap *heap, const struct heap_item *item, uint32_t side);
struct heap_item *heap_first(const struct heap *heap); /* NULL if it is empty */
