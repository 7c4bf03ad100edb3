#include "broker/runtime/capture.h"

#include "broker/runtime/clock.h"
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

static int redirect(int from, int to)
{
    return from == to ? fcntl(to, F_SETFD, 0) : dup2(from, to);
}

/* In the child. Returns only if it fails, with errno set. */
static void execute(const struct capture *capture, int output)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if ((capture->quiet ? setsid() : setpgid(0, 0)) < 0 || redirect(output, STDOUT_FILENO) < 0)
        return;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || redirect(null, STDIN_FILENO) < 0 ||
        (capture->quiet && redirect(null, STDERR_FILENO) < 0))
        return;
    if (capture->folder)
        (void)!chdir(capture->folder);
    const char *bare[] = { capture->program, NULL };
    execve(capture->program, (char *const *)(capture->argv ? capture->argv : bare),
           capture->environment ? capture->environment : environ);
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
            kill(pid, SIGKILL); /* it may have no group yet */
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

/* Not posix_spawn: that waits without a limit for the folder and the program, whose filesystem may
 * hang. */
static int run(const struct capture *capture, int output, struct error *error)
{
    int *failure =
        mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (failure == MAP_FAILED)
        return fail_errno(error, "cannot run %s", capture->program);
    pid_t pid = fork();
    if (pid == 0)
        execute(capture, output);
    if (pid <= 0)
        *failure = errno;
    if (pid == 0)
        _exit(EXIT_FAILURE);
    int code = pid < 0 ? -1 : await(capture, pid, error);
    if ((errno = *failure) != 0)
        code = fail_errno(error, "cannot run %s", capture->program);
    munmap(failure, sizeof *failure);
    return code;
}

/* The output goes to a file: a pipe would stay open in whatever the program leaves running. */
int capture_run(const struct capture *capture, struct buffer *out, struct error *error)
{
    OWNED(close_fd) int output = memfd_create("output", MFD_CLOEXEC);
    if (output < 0)
        return fail_errno(error, "cannot run %s", capture->program);
    int code = run(capture, output, error);
    if (code < 0 || !out)
        return code;
    lseek(output, 0, SEEK_SET);
    return file_read_fd(output, "its output", MAX_COMMAND, out, error) < 0 ? -1 : code;
}
