/* Joins each connection to the socket that the tasks were told of with one to libpmix's own, which
 * cannot be given a socket that is already open. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stdint.h>

struct splicer {
    ev_io listener;
    uint16_t port; /* libpmix's, on 127.0.0.1 */
    uint32_t open_count;
    bool was_used;
    void (*reused)(void);             /* a connection has come after all earlier ones have closed */
    void (*failed)(const char *what); /* with errno set */
};

void splicer_start(struct splicer *splicer, struct ev_loop *loop, int listener);
