/* MCSPlugin and MCSParameters. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type mcs_plugin_value, mcs_parameters_value;
