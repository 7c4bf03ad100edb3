#include "nodes/step/nursery.h"

#include "broker/local/unix_socket.h"
#include "broker/runtime/install.h"
#include "nodes/processes/spool_files.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

struct order {
    char title[sizeof NURSERY_OPTION];
    int fds[SUPERVISOR_FD_COUNT];
};

static void become_supervisor(const struct order *order, char *option)
{
    /* They are in rising order, so none is overwritten before its turn. */
    for (int fd = 0; fd < SUPERVISOR_FD_COUNT; fd++)
        if (dup2(order->fds[fd], fd) < 0)
            _exit(EXIT_FAILURE);
    closefrom(SUPERVISOR_FD_COUNT);
    setsid();
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, basename(PATH_SUPERVISOR));
    memcpy(option, order->title, sizeof order->title);
}

static void answer(pid_t pid)
{
    pid_t outcome = pid < 0 ? -errno : pid;
    send(NURSERY_FD, &outcome, sizeof outcome, MSG_NOSIGNAL);
}

void nursery_run(char *option)
{
    prctl(PR_SET_NAME, "sluice-nursery"); /* so that nobody takes it for a step that still runs */
    signal(SIGCHLD, SIG_IGN);             /* the daemon learns of their ends from their links */
    for (;;) {
        struct order order = { 0 };
        ssize_t size = unix_receive_descriptors(NURSERY_FD, order.title, sizeof order.title - 1,
                                                order.fds, SUPERVISOR_FD_COUNT);
        if (size < 0 && errno == EBADMSG) {
            answer(-1);
            continue;
        }
        if (size <= 0)
            _exit(size < 0);
        pid_t pid = fork();
        if (pid == 0) {
            become_supervisor(&order, option);
            return;
        }
        answer(pid);
        for (int fd = 0; fd < SUPERVISOR_FD_COUNT; fd++)
            close(order.fds[fd]);
    }
}
