#include "broker/runtime/restart.h"

#include "broker/runtime/log.h"
#include "schemas/base/memory.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static struct {
    char program[PATH_MAX], folder[PATH_MAX];
    char **arguments;
    bool is_due, is_forgone;
} start;

void daemon_remember_start(int argc, char **argv)
{
    /* By its name, so that a daemon that has been upgraded meanwhile starts as the new release. */
    if (readlink("/proc/self/exe", start.program, sizeof start.program - 1) < 0)
        strcpy(start.program, "/proc/self/exe");
    if (!getcwd(start.folder, sizeof start.folder))
        strcpy(start.folder, "/");
    start.arguments = (char **)xcalloc((size_t)argc + 1, sizeof *argv);
    memcpy((void *)start.arguments, (void *)argv, (size_t)argc * sizeof *argv);
}

void daemon_restart(struct ev_loop *loop, const char *why)
{
    if (!start.is_due)
        log_info("%s: starting anew", why);
    start.is_due = true;
    ev_break(loop, EVBREAK_ALL);
}

void daemon_forgo_restart(void)
{
    start.is_forgone = true;
}

bool daemon_is_restarting(void)
{
    return start.is_due;
}

int daemon_end(int status)
{
    if (!start.is_due || start.is_forgone)
        return status;
    if (chdir(start.folder) < 0)
        log_debug("cannot go back to %s: %s", start.folder, strerror(errno));
    execv(start.program, start.arguments);
    log_error("cannot run %s: %s", start.program, strerror(errno));
    return 1;
}
