#include "controller/core/base/bitmap.h"

hwloc_bitmap_t bitmap_new(void)
{
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    if (!bitmap)
        abort();
    return bitmap;
}

void bitmap_destroy(hwloc_bitmap_t *bitmap)
{
    hwloc_bitmap_free(*bitmap);
    *bitmap = NULL;
}

void bitmap_put(hwloc_bitmap_t bitmap, unsigned bit, bool value)
{
    if (value)
        hwloc_bitmap_set(bitmap, bit);
    else
        hwloc_bitmap_clr(bitmap, bit);
}

uint32_t bitmap_count(hwloc_const_bitmap_t bitmap)
{
    return (uint32_t)hwloc_bitmap_weight(bitmap);
}

void bitmap_move_lowest(hwloc_bitmap_t from, uint32_t count, hwloc_bitmap_t to)
{
    FOR_EACH_BIT (bit, from) {
        if (count-- == 0)
            return;
        hwloc_bitmap_clr(from, bit);
        hwloc_bitmap_set(to, bit);
    }
}

const char *bitmap_text(hwloc_const_bitmap_t bitmap, struct arena *arena)
{
    char brief[64];
    size_t length = (size_t)hwloc_bitmap_list_snprintf(brief, sizeof brief, bitmap);
    if (length < sizeof brief)
        return arena_strndup(arena, brief, length);
    char *text = ARENA_NEW(arena, char, length + 1);
    hwloc_bitmap_list_snprintf(text, length + 1, bitmap);
    return text;
}
