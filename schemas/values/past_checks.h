/* What may be added to the history. The importer checks it by line, and the controller again. */
#pragma once

#include "schemas/base/error.h"

int past_run_check(const struct past_run *past, struct error *error);
int past_period_check(const struct past_period *period, struct error *error);
