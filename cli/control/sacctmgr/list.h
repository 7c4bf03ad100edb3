/* Tables of subjects. */
#pragma once

#include "cli/control/sacctmgr/sacctmgr.h"
#include "cli/control/sacctmgr/specification.h"

/* In the format that was asked for, or else in `usual`. */
int print_subjects(const struct sacctmgr *self, const struct specification *given,
                   const char *usual, struct subjects subjects, struct error *error);

/* Reads Start= and End=. Each keeps its value if it was not given. */
int read_window(const struct specification *given, int64_t *start, int64_t *end,
                struct error *error);
