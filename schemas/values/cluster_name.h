/* Naming a cluster: in an envelope, and in the environment. Case is of no account. */
#pragma once

#include <stdint.h>

#define WORKING_CLUSTER "SLURM_WORKING_CLUSTER"

/* What stands for the name in an envelope. Zero for NULL. */
uint64_t cluster_tag(const char *name);

/* The name that WORKING_CLUSTER begins with, for free(); or NULL. */
char *cluster_name_of_working(void);
