#include "cli/submit/traps.h"

#include <assert.h>
#include <signal.h>

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    const struct traps *traps = watcher->data;
    traps->handler(traps->context, watcher->signum);
}

void traps_start(struct traps *traps, struct ev_loop *loop, const int *signals,
                 trap_handler *handler, void *context)
{
    *traps = (struct traps){ .loop = loop, .handler = handler, .context = context };
    for (; *signals; signals++) {
        struct sigaction before;
        if (sigaction(*signals, NULL, &before) == 0 && before.sa_handler == SIG_IGN)
            continue;
        assert(traps->count < MAX_TRAPS);
        ev_signal *watcher = &traps->watchers[traps->count++];
        ev_signal_init(watcher, on_signal, *signals);
        watcher->data = traps;
        ev_signal_start(loop, watcher);
    }
}

void traps_stop(struct traps *traps)
{
    while (traps->count > 0)
        ev_signal_stop(traps->loop, &traps->watchers[--traps->count]);
}
