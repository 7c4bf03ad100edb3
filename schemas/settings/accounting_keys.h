/* The values of AccountingStorageEnforce, AccountingStoreFlags and PrivateData. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type enforcement_value, private_data_value, store_flags_value;
