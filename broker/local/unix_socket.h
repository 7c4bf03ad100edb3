/* Unix stream sockets, at paths of any length. The descriptors do not block, and close on exec. */
#pragma once

#include "schemas/base/bytes.h"
#include "schemas/base/error.h"

#include <sys/types.h>

/* Replaces whatever is at the path, so hold a lock first. */
int unix_listen(const char *path, mode_t mode, struct error *error);

/* Returns -1 with errno set; EAGAIN means that the listener's queue is full. */
int unix_connect(const char *path);

enum { MAX_PASSED_DESCRIPTORS = 8 };

/* One packet on a SOCK_SEQPACKET socket, with copies of some descriptors. -1 with errno set. */
int unix_send_descriptors(int socket, struct bytes data, const int *fds, size_t count);

/* Returns the packet's size, and zero at the end. The descriptors come in rising order, and stay
 * open on exec. If there are not `count` of them, all are closed and errno is EBADMSG. */
ssize_t unix_receive_descriptors(int socket, void *data, size_t room, int *fds, size_t count);
