#include "nodes/daemon/reboot.h"

#include "broker/runtime/log.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

void reboot_run(const char *program_and_arguments)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **argv = text_split(&arena, program_and_arguments, ' ', &count);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    log_info("running RebootProgram %s", program_and_arguments);
    pid_t pid;
    int failure = count
                      ? posix_spawn(&pid, argv[0], NULL, &attributes, (char *const *)argv, environ)
                      : ENOENT;
    posix_spawnattr_destroy(&attributes);
    if (failure)
        log_error("cannot run RebootProgram %s: %s", program_and_arguments, strerror(failure));
}
