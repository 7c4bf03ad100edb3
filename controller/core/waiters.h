/* Requests that are held back until something happens. Each is on one list, of what it waits for.
 */
#pragma once

#include "controller/core/state.h"

struct waiter {
    struct waiter_key {
        uint64_t token, uid;
    } key;
    struct asker asker;
    const struct wire_type *type;
    void *body;
    char *host;
    size_t size;        /* as a burden */
    struct timer timer; /* on the monotonic clock */
    struct waiter **list, *prev, *next;
    UT_hash_handle hh;
};

/* The waiter that the request repeats, which will now answer this asker; or NULL. */
struct waiter *waiter_repeated(struct core *core, const struct request *request);

/* `ring` is called after the delay, and must drop the waiter. */
int waiter_park(struct core *core, struct waiter **list, const struct request *request,
                int64_t delay_us, void (*ring)(struct core *core, struct timer *timer),
                struct error *error);
void waiter_drop(struct core *core, struct waiter *waiter);
void waiters_drop(struct core *core, struct waiter **list);
void waiters_move(struct waiter **from, struct waiter **to);
