/* Waiting for something of which nothing tells us, such as the end of another's process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct patience {
    int64_t began_us, deadline_us;
};

struct patience patience_for(int seconds);

/* Sleeps, the more briefly the younger the wait. Returns false instead once the time is up. */
bool patience_pause(const struct patience *patience);
