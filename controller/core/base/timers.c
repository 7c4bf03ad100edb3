#include "controller/core/base/timers.h"

#include "schemas/base/memory.h"

static struct timer *timer_of(const struct heap_item *item)
{
    return CONTAINER_OF(item, struct timer, item);
}

static bool is_earlier(const struct heap_item *a, const struct heap_item *b)
{
    return timer_of(a)->at_us < timer_of(b)->at_us;
}

void timers_init(struct timers *timers)
{
    timers->heap = (struct heap){ .before = is_earlier };
}

void timers_release(struct timers *timers)
{
    heap_release(&timers->heap);
}

void timer_set(struct timers *timers, struct timer *timer, int64_t at_us,
               void (*ring)(struct core *core, struct timer *timer))
{
    timer->at_us = at_us;
    timer->ring = ring;
    heap_put(&timers->heap, &timer->item);
}

void timer_cancel(struct timers *timers, struct timer *timer)
{
    heap_remove(&timers->heap, &timer->item);
}

int64_t timers_next(const struct timers *timers)
{
    const struct heap_item *first = heap_first(&timers->heap);
    return first ? timer_of(first)->at_us : INT64_MAX;
}

struct timer *timers_take_due(struct timers *timers, int64_t now_us)
{
    struct heap_item *first = heap_first(&timers->heap);
    if (!first || timer_of(first)->at_us > now_us)
        return NULL;
    heap_remove(&timers->heap, first);
    return timer_of(first);
}
