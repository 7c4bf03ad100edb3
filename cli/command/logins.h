#pragma once

#include "broker/local/envoy.h"

struct persona login_own(struct arena *arena);

/* By a login name, or else a number. Callers know their own name even while the directory is away.
 */
bool login_uid(const char *name, uint32_t *uid);
