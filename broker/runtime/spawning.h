/* Starting a program that inherits nothing of how its parent handles signals. */
#pragma once

#include <spawn.h>

/* As posix_spawn, with no signal blocked or ignored. Returns an error number.
 * `detach` is POSIX_SPAWN_SETSID or POSIX_SPAWN_SETPGROUP. */
int spawn_apart(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                short detach, const char *const *argv, const char *const *environment);
