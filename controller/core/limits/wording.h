/* A broken limit, for people. */
#pragma once

#include "controller/core/limits/bounds.h"
#include "controller/core/limits/limits.h"

struct limit_report breach_report(struct core *core, const struct breach *breach,
                                  const struct debtor *debtor);
