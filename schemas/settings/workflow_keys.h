/* The values of the settings for dependencies, requeues, licenses and mail. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type dependency_parameters_value, licenses_value;
extern const struct value_type exit_codes_value, mail_program_value; /* const char * */
