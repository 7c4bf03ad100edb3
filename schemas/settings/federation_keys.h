/* The values of the settings for federations. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type federation_parameters_value, debug_flags_value; /* bool */
