/* sluice-site: runs a prolog, an epilog or a health check for a daemon, within a time limit. The
 * outcome goes into a file, which is empty for a success, and the exit status says the same. */
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A program that is stuck in the kernel is not waited for beyond this. */
enum { KILL_SECONDS = 2, CANNOT_RUN = 127 };

/* The descriptors stay open until this process ends. */
static int take_locks(const struct site_order *order, struct error *error)
{
    for (size_t i = 0; i < order->locks_count; i++) {
        int fd = open(order->locks[i], O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
            return fail_errno(error, "cannot lock %s", order->locks[i]);
    }
    return 0;
}

static int become(const char *name)
{
    if (!name || geteuid() != 0)
        return 0;
    const struct passwd *user = getpwnam(name);
    if (!user) {
        errno = ESRCH;
        return -1;
    }
    uid_t uid = user->pw_uid;
    gid_t gid = user->pw_gid;
    return uid && (initgroups(name, gid) < 0 || setgid(gid) < 0 || setuid(uid) < 0) ? -1 : 0;
}

static const char **terminated(struct arena *arena, const char *first, const char *const *words,
                               size_t count)
{
    const char **list = ARENA_NEW(arena, const char *, count + 2), **next = list;
    if (first)
        *next++ = first;
    for (size_t i = 0; i < count; i++)
        *next++ = words[i];
    return list;
}

static _Noreturn void execute(const struct site_order *order, const char *path)
{
    struct arena arena = { 0 };
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    umask(022);
    /* If this runner is killed, the next one must not find the program still at work. */
    if (setpgid(0, 0) == 0 && chdir("/") == 0 && freopen("/dev/null", "r", stdin) &&
        become(order->user) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        execve(path, (char **)terminated(&arena, path, order->arguments, order->arguments_count),
               order->inherits
                   ? environ
                   : (char **)terminated(&arena, NULL, order->variables, order->variables_count));
    log_error("cannot run %s: %s", path, strerror(errno));
    _exit(CANNOT_RUN);
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

static int64_t seconds_from_now(uint32_t seconds)
{
    return clock_monotonic_us() + (int64_t)seconds * MICROSECONDS_PER_SECOND;
}

static bool ends_by(pid_t pid, int64_t deadline_us, int *status)
{
    sigset_t set = child_signal();
    while (waitpid(pid, status, WNOHANG) != pid) {
        int64_t left_us = deadline_us - clock_monotonic_us();
        if (left_us <= 0)
            return false;
        sigtimedwait(&set, NULL,
                     &(struct timespec){ .tv_sec = left_us / MICROSECONDS_PER_SECOND,
                                         .tv_nsec = left_us % MICROSECONDS_PER_SECOND * 1000 });
    }
    return true;
}

static int run_one(const struct site_order *order, const char *path, int64_t deadline_us,
                   struct error *error)
{
    pid_t pid = access(path, X_OK) < 0 ? -1 : fork();
    if (pid < 0)
        return fail_errno(error, "cannot run %s", path);
    if (pid == 0)
        execute(order, path);
    int status;
    if (!ends_by(pid, deadline_us, &status)) {
        kill(-pid, SIGKILL);
        kill(pid, SIGKILL);
        return fail(
            error, ERROR_CODE_INVALID, "%s timed out after %u seconds%s", path, order->seconds,
            ends_by(pid, seconds_from_now(KILL_SECONDS), &status) ? "" : ", and outlives SIGKILL");
    }
    if (WIFSIGNALED(status))
        return fail(error, ERROR_CODE_INVALID, "%s died of signal %d", path, WTERMSIG(status));
    if (status != 0)
        return fail(error, ERROR_CODE_INVALID, "%s exited with status %d", path,
                    WEXITSTATUS(status));
    return 0;
}

static int is_fatal(const char *path, int number)
{
    return number != ENOTDIR;
}

/* In Slurm's order, which is from z to a, until one fails. An empty folder is no failure. */
static int run_matching(const struct site_order *order, const char *pattern, int64_t deadline_us,
                        struct error *error)
{
    if (order->is_path || !strpbrk(pattern, "*?["))
        return run_one(order, pattern, deadline_us, error);
    OWNED(globfree) glob_t found = { 0 };
    int result = glob(pattern, 0, is_fatal, &found);
    if (result != 0 && result != GLOB_NOMATCH)
        return fail_errno(error, "cannot list %s", pattern);
    for (size_t i = found.gl_pathc; i-- > 0;)
        if (run_one(order, found.gl_pathv[i], deadline_us, error) < 0)
            return -1;
    return 0;
}

/* A setting that slurm.conf has several times comes as a line for each. */
static int run_all(const struct site_order *order, struct error *error)
{
    SCOPED_ARENA(arena);
    int64_t deadline_us = seconds_from_now(order->seconds ? order->seconds : INFINITE32);
    for (const char **line = text_split(&arena, order->program, '\n', &(size_t){ 0 }); *line;
         line++)
        if (run_matching(order, *line, deadline_us, error) < 0)
            return -1;
    return 0;
}

/* Returns whether the programs succeeded, now or for an earlier runner. */
static bool obey(const struct site_order *order)
{
    struct error error;
    struct stat earlier;
    bool is_locked = take_locks(order, &error) == 0;
    if (is_locked && stat(order->outcome, &earlier) == 0)
        return earlier.st_size == 0;

    SCOPED_BUFFER(failure);
    if (!is_locked || run_all(order, &error) < 0)
        buffer_printf(&failure, "%s error: %s", order->title, error.message);
    if (file_replace(order->outcome, buffer_bytes(&failure), 0600, &error) < 0)
        log_error("%s, for %s", error.message, failure.size ? buffer_text(&failure) : order->title);
    return failure.size == 0;
}

int main(void)
{
    SCOPED_BUFFER(input);
    SCOPED_ARENA(arena);
    struct site_order order;
    struct error error;
    if (isatty(STDIN_FILENO)) {
        log_error("only Sluice's daemons start this program");
        return 2;
    }
    if (file_read_fd(STDIN_FILENO, "the order", MAX_MESSAGE, &input, &error) < 0 ||
        wire_decode(&site_order_type, buffer_bytes(&input), &arena, &order, &error) < 0) {
        log_error("%s", error.message);
        return 2;
    }
    sigset_t set = child_signal();
    sigprocmask(SIG_BLOCK, &set, NULL);
    return obey(&order) ? 0 : 1;
}
