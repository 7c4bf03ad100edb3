/* The clocks, in microseconds, and chance. */
#pragma once

#include <stdint.h>

enum { MICROSECONDS_PER_SECOND = 1000000 };

int64_t clock_wall_us(void);
int64_t clock_monotonic_us(void);

/* The cluster's own time, for what expires on another host or after a restart. It begins as the
 * wall clock, and is never stepped with that. Each daemon sets it from the controller in control.
 */
int64_t clock_steady_us(void);
void clock_set_steady(int64_t now_us);

/* What the monotonic clock counts from. For free(); NULL if /proc does not tell. */
char *clock_boot_id(void);

/* From the kernel's generator, and never zero. */
uint64_t random_u64(void);
