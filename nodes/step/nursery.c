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

static ssize_t receive_order(int socket, int count, struct order *order)
{
    *order = (struct order){ 0 };
    return unix_receive_descriptors(socket, order->title, sizeof order->title - 1, order->fds,
                                    (size_t)count);
}

static void take_order(const struct order *order, int count, char *option)
{
    /* They are in rising order, so none is overwritten before its turn. */
    for (int fd = 0; fd < count; fd++)
        if (dup2(order->fds[fd], fd) < 0)
            _exit(EXIT_FAILURE);
    closefrom(SUPERVISOR_FD_COUNT);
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
        struct order order;
        ssize_t size = receive_order(NURSERY_FD, SUPERVISOR_FD_COUNT, &order);
        if (size < 0 && errno == EBADMSG) {
            answer(-1);
            continue;
        }
        if (size <= 0)
            _exit(size < 0);
        pid_t pid = fork();
        if (pid == 0) {
            setsid();
            signal(SIGCHLD, SIG_DFL);
            take_order(&order, SUPERVISOR_FD_COUNT, option);
            return;
        }
        answer(pid);
        for (int fd = 0; fd < SUPERVISOR_FD_COUNT; fd++)
            close(order.fds[fd]);
    }
}

/* A SIGTERM that comes between two steps ends the supervisor, and not the next step. */
static void let_terminate(int how)
{
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    sigprocmask(how, &terminate, NULL);
}

bool nursery_await_step(char *option)
{
    static const char title[sizeof NURSERY_OPTION] = "spare";
    close(SUPERVISOR_LAUNCH_FD);
    close(SUPERVISOR_LISTENER_FD);
    closefrom(SUPERVISOR_FD_COUNT);
    prctl(PR_SET_NAME, "sluice-spare");
    memcpy(option, title, sizeof title);

    struct order order;
    let_terminate(SIG_UNBLOCK);
    if (send(SUPERVISOR_ORDERS_FD, "", 1, MSG_NOSIGNAL) < 0 ||
        receive_order(SUPERVISOR_ORDERS_FD, STEP_FD_COUNT, &order) <= 0)
        return false;
    let_terminate(SIG_BLOCK);
    take_order(&order, STEP_FD_COUNT, option);
    return true;
}
