/* The values of AccountingStorageEnforce and PrivateData. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type enforcement_value, private_data_value;
