/* The programs that run around a task: prologs and epilogs. */
#pragma once

#include "schemas/values/environment.h"

/* Runs it, and obeys its lines that begin with export, unset and print. False if it failed, which
 * is told to the user under `name`. */
bool hooks_run_prolog(const char *name, const char *program, struct environment *environment);

/* Kills it after `seconds`, unless that is zero. */
void hooks_run_epilog(const char *program, const struct environment *environment, unsigned seconds);
