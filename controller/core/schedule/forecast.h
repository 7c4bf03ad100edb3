/* When a job could start, if the running jobs used all their time and it went next. */
#pragma once

#include "controller/core/schedule/fit.h"

/* False if it waits for nodes that are down. */
bool forecast_start(struct core *core, const struct shape *shape, const struct job *job,
                    int64_t *start_time, struct fit *fit);
