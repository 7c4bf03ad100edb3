#include "nodes/daemon/spawn.h"

#include "broker/local/unix_socket.h"
#include "nodes/daemon/nursery.h"
#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <sys/mman.h>
#include <sys/socket.h>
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

int spawn_supervisor(const struct daemon *node, const struct credential *credential,
                     const struct supervisor_launch *launch, pid_t *pid, struct error *error)
{
    OWNED(inheritance_close) struct inheritance inheritance = { -1, -1, -1 };
    inheritance.listener =
        unix_listen(spool_name(credential->serial, SPOOL_SOCKET).text, SOCKET_MODE_OFFERED, error);
    if (inheritance.listener < 0)
        return fail_within(error, "in the spool %s", launch->spool);

    int ends[2];
    inheritance.launch = launch_file(launch);
    if (inheritance.launch < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot prepare a supervisor");
    inheritance.link = ends[1];

    FREED char *title = title_of(credential);
    const int fds[] = { [SUPERVISOR_LAUNCH_FD] = inheritance.launch,
                        [SUPERVISOR_LINK_FD] = inheritance.link,
                        [SUPERVISOR_LOG_FD] = STDERR_FILENO,
                        [SUPERVISOR_LISTENER_FD] = inheritance.listener };
    pid_t forked = nursery_assign(node->nursery, credential->identity->uid, title, fds);
    if (forked < 0) {
        close_fd(&ends[0]);
        return fail_errno(error, "cannot run %s", node->supervisor_program);
    }
    *pid = forked;
    return ends[0];
}
