#include "controller/core/schedule/shortlist.h"

#include "schemas/base/memory.h"

#include <sys/param.h>

void shortlist_release(struct shortlist *shortlist)
{
    free(shortlist->offers);
    heap_release(&shortlist->smallest);
    *shortlist = (struct shortlist){ .nodes = shortlist->nodes, .tasks = shortlist->tasks };
}

static void take(struct shortlist *shortlist, uint32_t index, uint32_t capacity)
{
    APPEND(shortlist->offers, shortlist->count,
           (struct offer){ .index = index, .capacity = capacity });
    shortlist->capacity += capacity;
}

void shortlist_pin(struct shortlist *shortlist, uint32_t index, uint32_t capacity)
{
    take(shortlist, index, capacity);
    shortlist->pinned = shortlist->count;
}

/* Among equals, the one that was offered last is given up first. */
static bool is_smaller(const struct heap_item *left, const struct heap_item *right)
{
    const struct offer *a = CONTAINER_OF(left, struct offer, item);
    const struct offer *b = CONTAINER_OF(right, struct offer, item);
    return a->capacity != b->capacity ? a->capacity < b->capacity : a > b;
}

void shortlist_offer(struct shortlist *shortlist, uint32_t index, uint32_t capacity)
{
    if (capacity == 0)
        return;
    if (shortlist->count < shortlist->nodes.most) {
        take(shortlist, index, capacity);
        return;
    }
    if (!shortlist->smallest.before) {
        shortlist->smallest.before = is_smaller;
        for (size_t i = shortlist->pinned; i < shortlist->count; i++)
            heap_put(&shortlist->smallest, &shortlist->offers[i].item);
    }
    struct heap_item *item = heap_first(&shortlist->smallest);
    struct offer *smallest = item ? CONTAINER_OF(item, struct offer, item) : NULL;
    if (!smallest || smallest->capacity >= capacity)
        return;
    shortlist->capacity += capacity - smallest->capacity;
    smallest->index = index;
    smallest->capacity = capacity;
    heap_put(&shortlist->smallest, item);
}

bool shortlist_suffices(const struct shortlist *shortlist)
{
    return shortlist->count >= shortlist->nodes.least &&
           shortlist->count <= shortlist->nodes.most && shortlist->capacity >= shortlist->tasks;
}

bool shortlist_is_complete(const struct shortlist *shortlist)
{
    return shortlist->pinned >= shortlist->nodes.most ||
           (shortlist->count >= shortlist->nodes.wanted && shortlist_suffices(shortlist));
}

static int compare_indices(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static void shortlist_sort(struct shortlist *shortlist)
{
    if (shortlist->count > 1)
        qsort(shortlist->offers, shortlist->count, sizeof *shortlist->offers, compare_indices);
}

void shortlist_deal(struct shortlist *shortlist, uint32_t stride)
{
    shortlist_sort(shortlist);
    /* Nodes that are full leave the round, so the work is in proportion to the tasks. */
    FREED uint32_t *round = xcalloc(shortlist->count, sizeof *round);
    size_t in_round = shortlist->count;
    for (uint32_t i = 0; i < shortlist->count; i++) {
        shortlist->offers[i].tasks = 1;
        round[i] = i;
    }
    uint64_t left = shortlist->tasks > shortlist->count ? shortlist->tasks - shortlist->count : 0;
    for (uint64_t level = stride; left && in_round; level += stride) {
        size_t kept = 0;
        for (size_t i = 0; i < in_round; i++) {
            struct offer *offer = &shortlist->offers[round[i]];
            uint64_t more = MIN(MIN(level, offer->capacity) - offer->tasks, left);
            offer->tasks += (uint32_t)more;
            left -= more;
            if (offer->tasks < offer->capacity)
                round[kept++] = round[i];
        }
        in_round = kept;
    }
}
