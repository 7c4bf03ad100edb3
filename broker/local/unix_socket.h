/* Unix stream sockets, at paths of any length. The descriptors do not block, and close on exec. */
#pragma once

#include "schemas/base/error.h"

#include <sys/types.h>

/* Replaces whatever is at the path, so hold a lock first. */
int unix_listen(const char *path, mode_t mode, struct error *error);

/* Returns -1 with errno set; EAGAIN means that the listener's queue is full. */
int unix_connect(const char *path);
