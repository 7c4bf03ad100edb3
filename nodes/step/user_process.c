#include "nodes/step/user_process.h"

#include "nodes/cgroups/cgroup.h"
#include "nodes/step/plugins.h"
#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_UMASK = 022 };

static int close_the_rest(int first, int pmi_fd)
{
    if (pmi_fd <= 0) {
        closefrom(first);
        return 0;
    }
    if ((pmi_fd == USER_PMI_FD ? fcntl(pmi_fd, F_SETFD, 0) : dup2(pmi_fd, USER_PMI_FD)) < 0)
        return -1;
    closefrom(USER_PMI_FD + 1);
    if (close_range((unsigned)first, USER_PMI_FD - 1, 0) < 0) /* before Linux 5.9 */
        for (int fd = first; fd < USER_PMI_FD; fd++)
            close(fd);
    return 0;
}

static int take_descriptors(const struct user_process *process)
{
    int count = process->fds[USER_EXTRA_FD] < 0 ? STANDARD_STREAMS : STANDARD_STREAMS + 1;
    for (int fd = 0; fd < count; fd++)
        if (dup2(process->fds[fd], fd) < 0)
            return -1;
    if (close_the_rest(count, process->pmi_fd) < 0)
        return -1;
    if (process->takes_terminal)
        return setsid() < 0 ? -1 : ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    return setpgid(0, 0);
}

static int become(const struct identity *identity)
{
    _Static_assert(sizeof(gid_t) == sizeof *identity->groups, "the groups are passed as they are");
    if (geteuid() == 0 && (setgroups(identity->groups_count, identity->groups) < 0 ||
                           setgid(identity->gid) < 0 || setuid(identity->uid) < 0))
        return -1;
    errno = EPERM;
    return getuid() == identity->uid && geteuid() == identity->uid ? 0 : -1;
}

pid_t user_process_fork(const struct plan *plan, const struct user_process *process)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    struct error unheard;
    if (process->cgroup &&
        cgroup_join(process->cgroup, process->failure ? process->failure : &unheard) < 0)
        _exit(EXIT_FAILURE);
    if (process->task && plugins_prepare_task(*process->task, process->failure) < 0)
        _exit(EXIT_FAILURE);
    if (take_descriptors(process) < 0 || chdir("/") < 0 || become(plan->identity) < 0) {
        if (process->failure)
            error_set_errno(process->failure, "cannot start a process as uid %u, gid %u",
                            plan->identity->uid, plan->identity->gid);
        _exit(EXIT_FAILURE);
    }
    umask(plan->command.has_umask ? plan->command.umask : DEFAULT_UMASK);
    return 0;
}

void user_process_unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void user_process_complain(const char *format, ...)
{
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_add_text(&line, SLURM_ERROR_PREFIX);
    buffer_vprintf(&line, format, arguments);
    buffer_add_char(&line, '\n');
    va_end(arguments);
    write_all(STDERR_FILENO, line.data, line.size);
}
