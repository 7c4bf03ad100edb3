/* Processes that outlive SIGKILL, as those do that wait for a dead file server or a hung driver.
 * Their step goes on holding its resources, and the node is drained. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stdint.h>

struct supervisor;

struct unkillable {
    ev_timer wait;
    uint64_t killed_ticks; /* when the wait began */
    bool covers_helpers, helpers_killed;
    char *process; /* its description, once one has been found */
};

/* Call it whenever SIGKILL has been sent. */
void unkillable_watch(struct supervisor *supervisor, bool helpers_too);
/* Tells the daemon, if there is one and anything to tell. */
void unkillable_report(struct supervisor *supervisor);
void unkillable_forget(struct supervisor *supervisor);
