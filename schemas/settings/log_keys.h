/* The values of SlurmctldLogFile, SlurmctldDebug and their like for nodes. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type log_file_value, log_detail_value;
