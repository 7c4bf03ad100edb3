/* How users share a limit on memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One user may take three quarters of it. The rest is for those who have little. */
static inline bool is_fair_share(uint64_t own, uint64_t total, uint64_t limit)
{
    return total <= limit / 4 * 3 || (total <= limit && own <= limit / 64);
}
