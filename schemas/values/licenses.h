/* Lists of licenses, as in matlab:2,abaqus. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* A count is 1 unless it is given, and those of one name add up. NULL is the empty list. */
int licenses_parse(const char *text, struct arena *arena, struct license **out, size_t *count,
                   struct error *error);
