/* The QOS and the TRESBillingWeights of partitions. */
#pragma once

#include "schemas/settings/reading.h"

/* After the partitions. */
int finish_limits(struct reading *reading, struct error *error);

/* A unit divides: mem=.25G is a quarter for each gibibyte, and memory counts in mebibytes. */
int tres_weight_parse(const char *text, bool is_memory, double *out, struct error *error);
