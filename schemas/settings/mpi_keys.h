/* The values of MpiDefault and MpiParams. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type mpi_default_value, mpi_parameters_value;
