#include "nodes/daemon/nursery.h"

#include "broker/local/unix_socket.h"
#include "broker/runtime/log.h"
#include "nodes/cgroups/delegation.h"
#include "nodes/daemon/spares.h"
#include "schemas/base/file.h"

#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* So an idle node has none, and supervisors soon have a C library that has been upgraded. */
enum { LIFE_SECONDS = 60 };

struct nursery {
    struct ev_loop *loop;
    const char *program, *node_name;
    int socket;          /* -1 while there is no process */
    struct stat started; /* the program that the process runs */
    ev_child death;
    ev_timer old_age;
    struct spares spares;
};

_Noreturn static void become_nursery(char *const *argv, int socket)
{
    /* The C library's sigaction refuses its own two signals. */
    static const uint64_t default_action[4];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    if (setsid() >= 0 && dup2(socket, NURSERY_FD) >= 0) {
        closefrom(STDERR_FILENO + 1);
        execv(argv[0], argv);
    }
    _exit(127);
}

/* A process that is born in a cgroup is spared the milliseconds that a move takes, and posix_spawn
 * cannot do that before glibc 2.39. False before Linux 5.7. */
static bool spawn_in_group(int group, char *const *argv, int socket, pid_t *pid)
{
    struct clone_args how = { .flags = CLONE_INTO_CGROUP,
                              .exit_signal = SIGCHLD,
                              .cgroup = (uint64_t)group };
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    *pid = (pid_t)syscall(SYS_clone3, &how, sizeof how);
    if (*pid == 0)
        become_nursery(argv, socket);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    return *pid > 0;
}

/* Returns an error number. The nursery begins with every signal blocked and none ignored. */
static int spawn(char *const *argv, int socket, pid_t *pid)
{
    OWNED(close_fd) int group = delegation_open_for_supervisors();
    if (group >= 0 && spawn_in_group(group, argv, socket, pid))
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
    posix_spawn_file_actions_adddup2(&actions, socket, NURSERY_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int number = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return number;
}

static void let_go(struct nursery *nursery)
{
    ev_child_stop(nursery->loop, &nursery->death);
    ev_timer_stop(nursery->loop, &nursery->old_age);
    close_fd(&nursery->socket);
    spares_dismiss(&nursery->spares);
}

/* It is waited for, or a search for orphans could take it and its supervisors for some. */
void nursery_retire(struct nursery *nursery)
{
    if (nursery->socket >= 0 && !ev_is_pending(&nursery->death)) {
        kill(nursery->death.pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(nursery->death.pid, NULL, 0));
    }
    let_go(nursery);
}

static void on_death(struct ev_loop *loop, ev_child *watcher, int events)
{
    let_go(CONTAINER_OF(watcher, struct nursery, death));
}

static void on_old_age(struct ev_loop *loop, ev_timer *timer, int events)
{
    nursery_retire(CONTAINER_OF(timer, struct nursery, old_age));
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Sees to it that the program which is installed now runs. -1 with errno set. */
static int provide(struct nursery *nursery)
{
    struct stat installed;
    if (stat(nursery->program, &installed) < 0)
        return -1;
    if (nursery->socket >= 0 && is_same_file(&installed, &nursery->started))
        return 0;
    nursery_retire(nursery);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    struct timeval patience = { .tv_sec = MAX_SPAWN_SECONDS };
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    char *argv[] = { (char *)nursery->program, (char *)nursery->node_name, NURSERY_OPTION, NULL };
    pid_t pid;
    int number = spawn(argv, ends[1], &pid);
    close(ends[1]);
    if (number != 0) {
        close(ends[0]);
        errno = number;
        return -1;
    }
    nursery->socket = ends[0];
    nursery->started = installed;
    ev_child_set(&nursery->death, pid, 0);
    ev_child_start(nursery->loop, &nursery->death);
    ev_timer_again(nursery->loop, &nursery->old_age);
    return 0;
}

static int order(struct nursery *nursery, const char *title, const int *fds)
{
    return unix_send_descriptors(nursery->socket, bytes_of_text(title), fds, SUPERVISOR_FD_COUNT);
}

static pid_t fork_supervisor(struct nursery *nursery, const char *title, const int *fds)
{
    /* Only an order that has not gone out may be given again. */
    if (order(nursery, title, fds) < 0) {
        nursery_retire(nursery);
        if (provide(nursery) < 0 || order(nursery, title, fds) < 0)
            return -1;
    }
    pid_t outcome;
    if (TEMP_FAILURE_RETRY(recv(nursery->socket, &outcome, sizeof outcome, 0)) != sizeof outcome) {
        log_error("%s did not say whether it has started step %s", nursery->program, title);
        nursery_retire(nursery);
        return 0;
    }
    if (outcome > 0)
        return outcome;
    errno = -outcome;
    return -1;
}

pid_t nursery_assign(struct nursery *nursery, uint32_t uid, const char *title,
                     const int fds[STEP_FD_COUNT])
{
    if (provide(nursery) < 0)
        return -1;
    pid_t pid = spares_order(&nursery->spares, uid, title, fds);
    if (pid)
        return pid;

    int ends[2], all[SUPERVISOR_FD_COUNT];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    memcpy(all, fds, STEP_FD_COUNT * sizeof *fds);
    all[SUPERVISOR_ORDERS_FD] = ends[1];
    pid = fork_supervisor(nursery, title, all);
    close_fd(&ends[1]);
    if (pid > 0)
        spares_expect(&nursery->spares, ends[0], pid, uid);
    else
        close_fd(&ends[0]);
    return pid;
}

bool nursery_has_process(const struct nursery *nursery, pid_t pid)
{
    return nursery->socket >= 0 && nursery->death.pid == pid;
}

struct nursery *nursery_new(struct ev_loop *loop, const char *program, const char *node_name)
{
    struct nursery *nursery = xmalloc(sizeof *nursery);
    *nursery = (struct nursery){
        .loop = loop, .program = program, .node_name = node_name, .socket = -1, .spares.loop = loop
    };
    ev_init(&nursery->death, on_death);
    ev_timer_init(&nursery->old_age, on_old_age, 0, LIFE_SECONDS);
    return nursery;
}

void nursery_destroy(struct nursery **nursery)
{
    if (*nursery)
        nursery_retire(*nursery);
    free(*nursery);
    *nursery = NULL;
}
