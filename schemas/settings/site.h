/* The values of the keys for the site's own programs, and for how hardware is found. */
#pragma once

#include "schemas/settings/keys.h"

extern const struct value_type program_value,
    programs_value; /* an absolute path, or a pattern of them */
extern const struct value_type prolog_flags_value, checked_states_value, slurmd_parameters_value,
    fast_schedule_value;

/* Gives the prologs and epilogs that have no time limit of their own the common one. */
void finish_site(struct settings *settings);
