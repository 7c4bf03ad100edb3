#include "broker/runtime/soon.h"

#include "schemas/base/memory.h"

static void on_due(struct ev_loop *loop, ev_check *watcher, int events)
{
    CONTAINER_OF(watcher, struct soon, watcher)->run(watcher->data);
}

void soon_init(struct soon *soon, struct ev_loop *loop, enum soon_stage stage,
               void (*run)(void *context), void *context)
{
    *soon = (struct soon){ .loop = loop, .run = run };
    ev_check_init(&soon->watcher, on_due);
    ev_set_priority(&soon->watcher, stage);
    soon->watcher.data = context;
}

void soon_schedule(struct soon *soon)
{
    ev_feed_event(soon->loop, &soon->watcher, EV_CUSTOM);
}

void soon_cancel(struct soon *soon)
{
    ev_clear_pending(soon->loop, &soon->watcher);
}
