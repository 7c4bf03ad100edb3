/* The part of the cgroup tree that a daemon may use: what is beneath its own group, or under
 * systemd beneath the unit that $SLUICE_STEPS_UNIT names, which outlasts the daemon's. */
#pragma once

#include "schemas/base/error.h"

/* Makes a group of that name there, fit for all that the settings constrain. Returns its path, for
 * free(). It may move the caller into a group of its own. */
char *delegation_claim(const struct cgroup_settings *settings, const char *name,
                       struct error *error);

/* Makes the caller's own group, in which it is alone, ready to be that unit. */
int delegation_hold(struct error *error);
/* The group in that unit where supervisors belong, or -1 if there is none. */
int delegation_open_for_supervisors(void);
