/* What an admin may do to a step as it runs: suspend it, change its limit, and leave a message. */
#pragma once

#include "nodes/step/supervisor.h"

/* In minutes that it has not been suspended; zero or INFINITE32 is none. */
void course_set_limit(struct supervisor *supervisor, uint32_t minutes);
void course_set_suspended(struct supervisor *supervisor, bool suspended);
void course_tell_user(struct supervisor *supervisor, const char *text);
