/* Where a supervisor gets its step from. The nursery forks supervisors, which spares each the
 * loading of a program; and one that stays for another step is spared the fork too. */
#pragma once

#include <stdbool.h>

/* Returns in each new supervisor, which leads a session and has its descriptors and no others.
 * `option` is NURSERY_OPTION among the program's arguments. Exits when the daemon lets go. */
void nursery_run(char *option);

/* In a supervisor whose step is over: offers itself to the daemon, and returns true when it has
 * the descriptors of another. */
bool nursery_await_step(char *option);
