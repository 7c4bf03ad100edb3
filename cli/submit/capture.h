/* Runs a program on this host for what it prints. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* Fails if it cannot be run or takes too long, but not for its status. With a NULL environment it
 * has ours. Its errors go nowhere. */
int capture(const char *program, const char *const *argv, char *const *environment,
            unsigned seconds, struct buffer *out, struct error *error);
