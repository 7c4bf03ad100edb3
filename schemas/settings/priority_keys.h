/* The values of the Priority settings. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type priority_type_value, priority_flags_value, priority_parameters_value,
    priority_period_value, usage_reset_value;
