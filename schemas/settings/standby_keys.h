/* The values of the settings that name the controllers and their witness. */
#pragma once

#include "schemas/settings/keys.h"

enum { DEFAULT_FAILBACK_DELAY = 10 };

extern const struct value_type controller_value; /* const char * */
extern const struct value_type standby_value, controller_parameters_value;
