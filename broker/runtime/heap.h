/* The C library's heap, set up for processes that pass on the output of tasks. */
#pragma once

#include <malloc.h>

/* Large chunks come and go all the time. By default their memory is given back to the kernel in
 * between, and each page of it faults in again. */
static inline void heap_keep_for_chunks(void)
{
    enum { KEPT_BYTES = 8 << 20 };
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}
