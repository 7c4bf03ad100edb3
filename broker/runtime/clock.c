#include "broker/runtime/clock.h"

#include "schemas/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * MICROSECONDS_PER_SECOND + now.tv_nsec / 1000;
}

int64_t clock_wall_us(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic_us(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static _Atomic int64_t steady_offset_us; /* from the monotonic clock; zero until it is needed */

int64_t clock_steady_us(void)
{
    if (!steady_offset_us)
        clock_set_steady(clock_wall_us());
    return clock_monotonic_us() + steady_offset_us;
}

void clock_set_steady(int64_t now_us)
{
    steady_offset_us = now_us - clock_monotonic_us();
}

char *clock_boot_id(void)
{
    enum { MAX_BOOT_ID = 64 };
    SCOPED_BUFFER(id);
    struct error ignored;
    return file_read("/proc/sys/kernel/random/boot_id", MAX_BOOT_ID, &id, &ignored) < 0
               ? NULL
               : buffer_take(&id);
}

uint64_t random_u64(void)
{
    uint64_t number = 0;
    while (number == 0)
        if (getrandom(&number, sizeof number, 0) < 0 && errno != EINTR)
            abort();
    return number;
}
