#include "cli/submit/capture.h"

#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a session of its own, so that all of it can be killed and none of it takes the terminal. */
static int spawn(pid_t *pid, const char *program, const char *const *argv, char *const *environment,
                 int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = posix_spawnp(pid, program, &actions, &attributes, (char *const *)argv,
                               environment ? environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* The output goes to a file: a pipe would stay open in whatever the program leaves running. */
int capture(const char *program, const char *const *argv, char *const *environment,
            unsigned seconds, struct buffer *out, struct error *error)
{
    OWNED(close_fd) int output = memfd_create("output", MFD_CLOEXEC);
    if (output < 0)
        return fail_errno(error, "cannot run %s", program);
    pid_t pid;
    int failure = spawn(&pid, program, argv, environment, output);
    if (failure)
        return fail(error, ERROR_CODE_SYSTEM, "cannot run %s: %s", program, strerror(failure));
    OWNED(close_fd) int ended = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd watch = { .fd = ended, .events = POLLIN };
    bool is_late = ended >= 0 && TEMP_FAILURE_RETRY(poll(&watch, 1, (int)seconds * 1000)) == 0;
    if (is_late)
        kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (is_late)
        return fail(error, ERROR_CODE_SYSTEM, "%s took more than %u s", program, seconds);
    lseek(output, 0, SEEK_SET);
    return file_read_fd(output, "its output", MAX_COMMAND, out, error);
}
