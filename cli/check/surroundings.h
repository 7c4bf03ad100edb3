/* What the settings count on outside themselves: programs, folders, users, groups, other files. */
#pragma once

#include "schemas/settings/findings.h"
#include "schemas/settings/settings.h"

/* What is missing draws only a warning, since the check may run on any host. */
void check_surroundings(const char *conf, const struct settings *settings,
                        struct findings *findings);
