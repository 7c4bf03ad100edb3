#include "controller/core/base/heap.h"

#include "schemas/base/memory.h"

void heap_release(struct heap *heap)
{
    if (heap->capacity)
        free((void *)heap->many);
    *heap = (struct heap){ .before = heap->before };
}

static struct heap_item *at(const struct heap *heap, uint32_t place)
{
    return heap_at(heap, place - 1);
}

static void set(struct heap *heap, uint32_t place, struct heap_item *item)
{
    *(heap->capacity ? &heap->many[place - 1] : &heap->only) = item;
    item->place = place;
}

/* Finds the item's place, beginning from a vacant one. */
static void sift(struct heap *heap, uint32_t place, struct heap_item *item)
{
    for (; place > 1 && heap->before(item, at(heap, place / 2)); place /= 2)
        set(heap, place, at(heap, place / 2));
    while (place <= heap->count / 2) {
        uint32_t child = place * 2;
        if (child < heap->count && heap->before(at(heap, child + 1), at(heap, child)))
            child++;
        if (!heap->before(at(heap, child), item))
            break;
        set(heap, place, at(heap, child));
        place = child;
    }
    set(heap, place, item);
}

static void grow(struct heap *heap)
{
    struct heap_item *first = at(heap, 1), **old = heap->capacity ? heap->many : NULL;
    heap->capacity = 2 * heap->count + 1; /* three pointers fill malloc's smallest block */
    heap->many =
        (struct heap_item **)xreallocarray((void *)old, heap->capacity, sizeof(struct heap_item *));
    heap->many[0] = first;
}

void heap_put(struct heap *heap, struct heap_item *item)
{
    if (!item->place && heap->count && heap->count >= heap->capacity)
        grow(heap);
    sift(heap, item->place ? item->place : ++heap->count, item);
}

void heap_remove(struct heap *heap, struct heap_item *item)
{
    if (!item->place)
        return;
    struct heap_item *last = at(heap, heap->count--);
    if (last != item)
        sift(heap, item->place, last);
    item->place = 0;
}

void heap_reorder(struct heap *heap)
{
    uint32_t count = heap->count;
    for (heap->count = 0; heap->count < count;) {
        heap->count++;
        sift(heap, heap->count, at(heap, heap->count));
    }
}

struct heap_item *heap_child(const struct heap *heap, const struct heap_item *item, uint32_t side)
{
    uint64_t place = (uint64_t)item->place * 2 + side;
    return place <= heap->count ? at(heap, (uint32_t)place) : NULL;
}
