/* hwloc's bitmaps, which here hold nodes, cores and threads. */
#pragma once

#include "schemas/base/arena.h"

#include <hwloc/bitmap.h>

#define SCOPED_BITMAP(name) OWNED(bitmap_destroy) hwloc_bitmap_t name = bitmap_new()
#define FOR_EACH_BIT(bit, bitmap) \
    for (int bit = hwloc_bitmap_first(bitmap); (bit) >= 0; (bit) = hwloc_bitmap_next(bitmap, bit))

hwloc_bitmap_t bitmap_new(void);
void bitmap_destroy(hwloc_bitmap_t *bitmap);
void bitmap_put(hwloc_bitmap_t bitmap, unsigned bit, bool value);
uint32_t bitmap_count(hwloc_const_bitmap_t bitmap);

/* Moves the lowest `count` bits, or all there are. */
void bitmap_move_lowest(hwloc_bitmap_t from, uint32_t count, hwloc_bitmap_t to);

/* As in 0-3,8. */
const char *bitmap_text(hwloc_const_bitmap_t bitmap, struct arena *arena);
