/* What a process hands down to its children, and others can change while it runs: with renice,
 * chrt, ionice, taskset, prlimit or choom, by moving it to a cgroup, or through its session's
 * autogroup. */
#pragma once

#include "schemas/base/buffer.h"

/* Adds this process's, in a form that is good only for comparing. */
void traits_read(struct buffer *out);
