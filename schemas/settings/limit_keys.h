/* The QOS and the TRESBillingWeights of partitions. */
#pragma once

#include "schemas/settings/reading.h"

/* After the partitions. */
int finish_limits(struct reading *reading, struct error *error);
