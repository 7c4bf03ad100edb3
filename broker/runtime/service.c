#include "broker/runtime/service.h"

#include "broker/runtime/log.h"
#include "schemas/base/file.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static struct sockaddr_un manager = { .sun_family = AF_UNIX };
static size_t manager_length;

static void take_manager_address(void)
{
    const char *path = getenv("NOTIFY_SOCKET");
    if (!path || strlen(path) >= sizeof manager.sun_path)
        return;
    manager_length = strlen(path);
    memcpy(manager.sun_path, path, manager_length);
    if (path[0] == '@')
        manager.sun_path[0] = '\0';
    unsetenv("NOTIFY_SOCKET");
}

/* The protocol is this one datagram. libsystemd would add five libraries to every daemon. */
void service_report_ready(void)
{
    static const char ready[] = "READY=1";
    take_manager_address();
    if (!manager_length)
        return;
    OWNED(close_fd) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sendto(fd, ready, strlen(ready), 0, (struct sockaddr *)&manager,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + manager_length)) < 0)
        log_warning("cannot tell systemd that the daemon is ready: %s", strerror(errno));
}

static void on_first_round(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    ev_prepare_stop(loop, watcher);
    service_report_ready();
}

static void on_rotated(struct ev_loop *loop, ev_signal *watcher, int events)
{
    log_reopen();
}

void service_attend(struct ev_loop *loop)
{
    static ev_prepare first_round;
    static ev_signal rotated, hangup;
    take_manager_address(); /* while there is no other thread */
    ev_prepare_init(&first_round, on_first_round);
    ev_signal_init(&rotated, on_rotated, SIGUSR2);
    ev_signal_init(&hangup, on_rotated, SIGHUP);
    ev_prepare_start(loop, &first_round);
    ev_signal_start(loop, &rotated);
    ev_signal_start(loop, &hangup);
}
