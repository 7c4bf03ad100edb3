/* The variables that a user has by logging in. */
#pragma once

#include "schemas/values/environment.h"

/* Sets those of HOME, USER, LOGNAME, SHELL and PATH that are missing. */
void login_add_defaults(struct environment *environment, const struct identity *user);

/* For --get-user-env: adds the variables of a login shell, except those that are set. The caller
 * must be that user. Zero seconds is the default limit. */
int login_add_variables(struct environment *environment, const struct identity *user,
                        unsigned seconds, struct error *error);
