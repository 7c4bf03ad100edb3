/* Having the nodes run HealthCheckProgram. */
#pragma once

#include "controller/core/state.h"

bool checkups_are_on(const struct settings *settings);
void checkups_start(struct core *core);
