#include "cli/cluster/patience.h"

#include "broker/runtime/clock.h"

#include <unistd.h>

enum { SHORTEST_PAUSE_US = 1000, LONGEST_PAUSE_US = 50000 };

struct patience patience_for(int seconds)
{
    int64_t now = clock_monotonic_us();
    return (struct patience){ now, now + (int64_t)seconds * MICROSECONDS_PER_SECOND };
}

bool patience_pause(const struct patience *patience)
{
    int64_t now = clock_monotonic_us();
    if (now >= patience->deadline_us)
        return false;
    int64_t pause = SHORTEST_PAUSE_US + (now - patience->began_us) / 10;
    usleep((useconds_t)(pause < LONGEST_PAUSE_US ? pause : LONGEST_PAUSE_US));
    return true;
}
