/* The part of the cgroup tree that a daemon may use: what is beneath its own group. */
#pragma once

#include "schemas/base/error.h"

/* Makes a group of that name there, fit for all that the settings constrain. Returns its path, for
 * free(). It may move the caller into a group of its own. */
char *delegation_claim(const struct cgroup_settings *settings, const char *name,
                       struct error *error);
