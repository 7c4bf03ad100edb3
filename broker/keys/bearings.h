/* The addresses in the passport of a daemon that joined, which all follow from the directory. */
#pragma once

#include "broker/keys/passport.h"

/* For the daemon that is `self` among these hosts. The passport borrows from them and the arena.
 * Returns whether anything has changed. */
bool passport_take_bearings(struct passport *passport, const struct host *self,
                            const struct host *hosts, size_t count, struct arena *arena);
