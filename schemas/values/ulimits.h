/* The resource limits that go from a submitter to their tasks. A set has a bit for each RLIMIT_
 * number. */
#pragma once

#include "schemas/base/error.h"

/* ALL, NONE, or names such as STACK,CORE. */
int ulimits_parse(const char *text, uint32_t *set, struct error *error);
uint32_t ulimits_all(void);
