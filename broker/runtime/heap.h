/* The C library's heap, set up for what a process does. */
#pragma once

#include <malloc.h>

/* Large chunks of the tasks' output come and go all the time. By default their memory is given back
 * to the kernel in between, and each page of it faults in again. */
static inline void heap_keep_for_chunks(void)
{
    enum { KEPT_BYTES = 8 << 20 };
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

/* By default one large block that is freed keeps all later ones in the heap, where each leaves a
 * hole: the settings of 10,000 nodes leave megabytes. */
static inline void heap_give_back_large_blocks(void)
{
    enum { LARGE_BYTES = 256 << 10 };
    mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BYTES);
}
