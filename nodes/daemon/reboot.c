#include "nodes/daemon/reboot.h"

#include "broker/runtime/log.h"
#include "broker/runtime/spawning.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <unistd.h>

void reboot_run(const char *program_and_arguments)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **argv = text_split(&arena, program_and_arguments, ' ', &count);
    log_info("running RebootProgram %s", program_and_arguments);
    pid_t pid;
    int failure =
        count ? spawn_apart(&pid, argv[0], NULL, POSIX_SPAWN_SETSID, argv, (const char **)environ)
              : ENOENT;
    if (failure)
        log_error("cannot run RebootProgram %s: %s", program_and_arguments, strerror(failure));
}
