/* Words for a POSIX shell. */
#pragma once

#include "schemas/base/arena.h"

/* The text itself if the shell would leave it alone. */
const char *shell_quote(struct arena *arena, const char *text);
