/* Running a program on this host for what it prints, and waiting for it. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

struct capture {
    const char *program;      /* a path */
    const char *const *argv;  /* NULL for no arguments */
    char *const *environment; /* NULL for ours */
    const char *folder;       /* it stays in ours if this is NULL, or cannot be entered */
    unsigned seconds;         /* after which its process group is killed; zero for no limit */
    bool quiet;               /* its errors go nowhere, and it has no terminal */
};

/* Returns its exit code as a shell would, or -1 if it cannot be run or takes too long. With a NULL
 * `out`, what it prints is dropped. */
int capture_run(const struct capture *capture, struct buffer *out, struct error *error);
