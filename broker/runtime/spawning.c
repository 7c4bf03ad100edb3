#include "broker/runtime/spawning.h"

#include "schemas/base/memory.h"

#include <signal.h>

int spawn_apart(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                short detach, const char *const *argv, const char *const *environment)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    OWNED(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             (short)(detach | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK));
    return posix_spawn(pid, program, actions, &attributes, (char *const *)argv,
                       (char *const *)environment);
}
