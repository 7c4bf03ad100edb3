/* Catches a set of signals in a loop. One that was ignored at the start, as under nohup, stays so.
 */
#pragma once

#include <ev.h>
#include <stddef.h>

enum { MAX_TRAPS = 10 };

typedef void trap_handler(void *context, int signal);

struct traps {
    struct ev_loop *loop;
    ev_signal watchers[MAX_TRAPS];
    size_t count;
    trap_handler *handler;
    void *context;
};

/* The list of signals ends with a zero. */
void traps_start(struct traps *traps, struct ev_loop *loop, const int *signals,
                 trap_handler *handler, void *context);
void traps_stop(struct traps *traps);
