/* sluice join for one user's machine, which runs no daemon. */
#pragma once

#include "schemas/base/error.h"

int enrol_machine(const struct join_token *token, struct error *error);
