/* A uid must mean the same user here as at the controller, or a job would get another's files. */
#pragma once

#include "schemas/base/error.h"

/* A uid that this host does not know is fine, and so is a name service that does not answer.
 * Answers are kept in the spool, so that few launches ask. */
int namesake_check(const struct identity *identity, const char *node, struct error *error);
