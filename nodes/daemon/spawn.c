#include "nodes/daemon/spawn.h"

#include "broker/local/unix_socket.h"
#include "nodes/cgroups/delegation.h"
#include "nodes/processes/spool_files.h"
#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct inheritance {
    int launch, link, listener;
};

static void inheritance_close(struct inheritance *inheritance)
{
    close_fd(&inheritance->launch);
    close_fd(&inheritance->link);
    close_fd(&inheritance->listener);
}

static int launch_file(const struct supervisor_launch *launch)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&supervisor_launch_type, launch, &encoded);
    int fd = memfd_create("launch", MFD_CLOEXEC);
    if (fd >= 0 && write_all(fd, encoded.data, encoded.size) < 0)
        close_fd(&fd);
    return fd;
}

/* What ps shows, as in 17.0. */
static char *title_of(const struct credential *credential)
{
    uint32_t job_id = credential->job->id, step_id = credential->step->id;
    if (credential->purpose == PURPOSE_COPY)
        return xasprintf("%" PRIu32 ".sbcast", job_id);
    return step_id == STEP_BATCH ? xasprintf("%" PRIu32 ".batch", job_id)
                                 : xasprintf("%" PRIu32 ".%" PRIu32, job_id, step_id);
}

_Noreturn static void become_supervisor(char *const *argv, const struct inheritance *inheritance)
{
    /* The C library's sigaction refuses its own two signals. */
    static const uint64_t default_action[4];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    if (setsid() >= 0 && dup2(inheritance->launch, SUPERVISOR_LAUNCH_FD) >= 0 &&
        dup2(inheritance->link, SUPERVISOR_LINK_FD) >= 0 &&
        dup2(inheritance->listener, SUPERVISOR_LISTENER_FD) >= 0) {
        closefrom(SUPERVISOR_LISTENER_FD + 1);
        execv(argv[0], argv);
    }
    _exit(127);
}

/* A process that is born in a cgroup is spared the milliseconds that a move takes, and posix_spawn
 * cannot do that before glibc 2.39. False before Linux 5.7. */
static bool spawn_in_group(int group, char *const *argv, const struct inheritance *inheritance,
                           pid_t *pid)
{
    struct clone_args how = { .flags = CLONE_INTO_CGROUP,
                              .exit_signal = SIGCHLD,
                              .cgroup = (uint64_t)group };
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    *pid = (pid_t)syscall(SYS_clone3, &how, sizeof how);
    if (*pid == 0)
        become_supervisor(argv, inheritance);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    return *pid > 0;
}

/* Returns an error number. The supervisor begins with every signal blocked and none ignored. */
static int spawn(char *const *argv, const struct inheritance *inheritance, pid_t *pid)
{
    OWNED(close_fd) int group = delegation_open_for_supervisors();
    if (group >= 0 && spawn_in_group(group, argv, inheritance, pid))
        return 0;

    /* sigfillset would leave out the C library's own two, and posix_spawn would then have them
     * ignored, in the tasks too. */
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, inheritance->launch, SUPERVISOR_LAUNCH_FD);
    posix_spawn_file_actions_adddup2(&actions, inheritance->link, SUPERVISOR_LINK_FD);
    posix_spawn_file_actions_adddup2(&actions, inheritance->listener, SUPERVISOR_LISTENER_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, SUPERVISOR_LISTENER_FD + 1);

    int number = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return number;
}

int spawn_supervisor(const char *program, const struct credential *credential,
                     const struct supervisor_launch *launch, pid_t *pid, struct error *error)
{
    OWNED(inheritance_close) struct inheritance inheritance = { -1, -1, -1 };
    inheritance.listener =
        unix_listen(spool_name(credential->serial, SPOOL_SOCKET).text, 0600, error);
    if (inheritance.listener < 0)
        return fail_within(error, "in the spool %s", launch->spool);

    int ends[2];
    inheritance.launch = launch_file(launch);
    if (inheritance.launch < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot prepare a supervisor");
    inheritance.link = ends[1];

    FREED char *title = title_of(credential);
    errno = spawn((char *[]){ (char *)program, (char *)launch->node_name, title, NULL },
                  &inheritance, pid);
    if (errno == 0)
        return ends[0];
    close_fd(&ends[0]);
    return fail_errno(error, "cannot run %s", program);
}
