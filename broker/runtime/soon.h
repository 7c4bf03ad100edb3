/* Work that is put off until the loop has run its other callbacks, and done before it sleeps. That
 * is how many small sends become one write. */
#pragma once

#include <ev.h>

/* Later stages run after earlier ones, so what a stage sends is written in the same turn. */
enum soon_stage { SOON_GATHER = -1, SOON_WRITE = -2 };

struct soon {
    ev_check watcher; /* never started, only fed */
    struct ev_loop *loop;
    void (*run)(void *context);
};

void soon_init(struct soon *soon, struct ev_loop *loop, enum soon_stage stage,
               void (*run)(void *context), void *context);
void soon_schedule(struct soon *soon);
void soon_cancel(struct soon *soon);
