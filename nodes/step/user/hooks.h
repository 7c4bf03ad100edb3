/* The programs that run around a task: prologs, epilogs, and the user's login shell. */
#pragma once

#include "schemas/base/error.h"
#include "schemas/values/environment.h"

/* Runs it, and obeys its lines that begin with export, unset and print. */
int hooks_run_prolog(const char *program, struct environment *environment, struct error *error);

/* Kills it after `seconds`, unless that is zero. */
void hooks_run_epilog(const char *program, const struct environment *environment, unsigned seconds);

/* Adds the variables that a login shell of the user has, except those that are set. */
int hooks_add_login_environment(const struct identity *identity, unsigned seconds,
                                struct environment *environment, struct error *error);
