/* Where workloads come from. */
#pragma once

#include "cli/sim/workload.h"

/* A file in the Standard Workload Format or from sacct -P, plain or gzipped; - is standard input.
 */
int read_trace(const char *path, bool skips_damage, struct workload *workload, struct error *error);

/* The jobs that this cluster has run. */
int read_history(struct workload *workload, struct error *error);
