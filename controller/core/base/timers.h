/* Deadlines on one clock, earliest first. */
#pragma once

#include "controller/core/base/heap.h"

#define SECONDS(count) ((int64_t)(count)*1000000)

struct core;

/* A zeroed one is not set. */
struct timer {
    struct heap_item item;
    int64_t at_us;
    void (*ring)(struct core *core, struct timer *timer);
};

struct timers {
    struct heap heap;
};

void timers_init(struct timers *timers);
void timers_release(struct timers *timers);
void timer_set(struct timers *timers, struct timer *timer, int64_t at_us,
               void (*ring)(struct core *core, struct timer *timer));
void timer_cancel(struct timers *timers, struct timer *timer);

int64_t timers_next(const struct timers *timers); /* INT64_MAX if none is set */
/* Cancels and returns the earliest, if it is due. */
struct timer *timers_take_due(struct timers *timers, int64_t now_us);
