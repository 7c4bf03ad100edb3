/* Goes through the queue for the jobs that have found no room, and may preempt. */
#pragma once

#include "controller/core/preempt/trial.h"

void contenders_try(struct core *core);
