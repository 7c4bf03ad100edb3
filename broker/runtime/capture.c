#include "broker/runtime/capture.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/spawning.h"
#include "schemas/base/file.h"
#include "schemas/values/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Before Linux 5.3 there is no descriptor to wait on. */
enum { LOOK_AGAIN_MS = 10 };

static int spawn(const struct capture *capture, int output, pid_t *pid)
{
    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (capture->quiet)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    /* The slash makes a file that is no folder fail too. */
    FREED char *folder = capture->folder ? xasprintf("%s/", capture->folder) : NULL;
    if (folder && access(folder, X_OK) == 0)
        posix_spawn_file_actions_addchdir_np(&actions, folder);
    const char *bare[] = { capture->program, NULL };
    return spawn_apart(
        pid, capture->program, &actions,
        capture->quiet ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP,
        capture->argv ? capture->argv : bare,
        (const char *const *)(capture->environment ? capture->environment : environ));
}

static int await(const struct capture *capture, pid_t pid, struct error *error)
{
    OWNED(close_fd) int ended = (int)syscall(SYS_pidfd_open, pid, 0);
    int64_t deadline_us =
        clock_monotonic_us() + (int64_t)capture->seconds * MICROSECONDS_PER_SECOND;
    int status = 0;
    while (TEMP_FAILURE_RETRY(waitpid(pid, &status, capture->seconds ? WNOHANG : 0)) == 0) {
        int left_ms = (int)((deadline_us - clock_monotonic_us()) / 1000);
        if (left_ms <= 0) {
            kill(-pid, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
            return fail(error, ERROR_CODE_SYSTEM, "%s took more than %u s", capture->program,
                        capture->seconds);
        }
        poll(&(struct pollfd){ .fd = ended, .events = POLLIN }, 1,
             ended < 0 ? LOOK_AGAIN_MS : left_ms);
    }
    return wait_status_exit_code((uint32_t)status);
}

/* The output goes to a file: a pipe would stay open in whatever the program leaves running. */
int capture_run(const struct capture *capture, struct buffer *out, struct error *error)
{
    OWNED(close_fd) int output = memfd_create("output", MFD_CLOEXEC);
    pid_t pid = 0;
    if (output < 0 || (errno = spawn(capture, output, &pid)) != 0)
        return fail_errno(error, "cannot run %s", capture->program);
    int code = await(capture, pid, error);
    if (code < 0 || !out)
        return code;
    lseek(output, 0, SEEK_SET);
    return file_read_fd(output, "its output", MAX_COMMAND, out, error) < 0 ? -1 : code;
}
