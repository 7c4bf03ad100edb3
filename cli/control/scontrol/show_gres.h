/* The generic resources in the records of jobs and steps. */
#pragma once

#include "cli/control/scontrol/record.h"
#include "schemas/messages.h"

/* A line for each thing that was asked. `whole` is TresPerJob or TresPerStep. */
void add_gres_request(struct record *record, const struct gres_request *request, const char *whole);
/* JOB_GRES. */
void add_gres_held(struct record *record, const struct placement *placement);
