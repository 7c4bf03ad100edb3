#include "broker/local/unix_socket.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* An address holds 107 bytes. A longer path goes through its folder's descriptor. */
static int address_of(const char *path, struct sockaddr_un *address, int *folder_fd)
{
    const int room = sizeof address->sun_path;
    const char *slash = strrchr(path, '/');
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    if (snprintf(address->sun_path, room, "%s", path) < room)
        return 0;
    if (slash) {
        FREED char *folder = xstrndup(path, (size_t)(slash - path));
        *folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (*folder_fd < 0)
            return -1;
        if (snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *folder_fd, slash) < room)
            return 0;
    }
    errno = ENAMETOOLONG;
    return -1;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int unix_listen(const char *path, mode_t mode, struct error *error)
{
    OWNED(close_fd) int folder_fd = -1;
    struct sockaddr_un address;
    int fd = new_socket();
    unlink(path);
    /* The file is born with no more than its mode, and chmod gives back what the umask took. */
    if (fd < 0 || address_of(path, &address, &folder_fd) < 0 || fchmod(fd, mode) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(path, mode) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        close_fd(&fd);
        return fail_errno(error, "cannot listen at %s", path);
    }
    return fd;
}

int unix_connect(const char *path)
{
    OWNED(close_fd) int folder_fd = -1;
    struct sockaddr_un address;
    int fd = new_socket();
    if (fd >= 0 && (address_of(path, &address, &folder_fd) < 0 ||
                    connect(fd, (struct sockaddr *)&address, sizeof address) < 0))
        close_fd(&fd);
    return fd;
}

union passed_descriptors {
    struct cmsghdr header;
    char room[CMSG_SPACE(MAX_PASSED_DESCRIPTORS * sizeof(int))];
};

int unix_send_descriptors(int socket, struct bytes data, const int *fds, size_t count)
{
    assert(count <= MAX_PASSED_DESCRIPTORS);
    union passed_descriptors passed = { .room = { 0 } };
    passed.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(count * sizeof *fds),
                                      .cmsg_level = SOL_SOCKET,
                                      .cmsg_type = SCM_RIGHTS };
    memcpy(passed.room + CMSG_LEN(0), fds, count * sizeof *fds);
    struct msghdr packet = { .msg_iov = &(struct iovec){ (void *)data.data, data.size },
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = CMSG_SPACE(count * sizeof *fds) };
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

ssize_t unix_receive_descriptors(int socket, void *data, size_t room, int *fds, size_t count)
{
    assert(count <= MAX_PASSED_DESCRIPTORS);
    union passed_descriptors passed;
    struct msghdr packet = { .msg_iov = &(struct iovec){ data, room },
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = CMSG_LEN(count * sizeof *fds) };
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, 0));
    if (size <= 0)
        return size;
    bool has_any = CMSG_FIRSTHDR(&packet) && passed.header.cmsg_type == SCM_RIGHTS;
    size_t received = has_any ? (passed.header.cmsg_len - CMSG_LEN(0)) / sizeof *fds : 0;
    memcpy(fds, passed.room + CMSG_LEN(0), received * sizeof *fds);
    if (received == count && !(packet.msg_flags & MSG_CTRUNC))
        return size;
    while (received > 0)
        close(fds[--received]);
    errno = EBADMSG;
    return -1;
}
