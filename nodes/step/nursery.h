/* The process that forks a daemon's supervisors, which spares each the loading of a program. */
#pragma once

/* Returns in each new supervisor, which leads a session and has its descriptors and no others.
 * `option` is NURSERY_OPTION among the program's arguments. Exits when the daemon lets go. */
void nursery_run(char *option);
