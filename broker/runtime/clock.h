/* The clocks, in microseconds, and chance. */
#pragma once

#include <stdint.h>

enum { MICROSECONDS_PER_SECOND = 1000000 };

int64_t clock_wall_us(void);
int64_t clock_monotonic_us(void);

/* From the kernel's generator, and never zero. */
uint64_t random_u64(void);
