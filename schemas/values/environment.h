/* A process environment that is being put together, and the variables that describe a job. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"
#include "schemas/base/memory.h"
#include "schemas/messages.h"

/* Owns its entries, NAME=value. A zeroed one is empty; any other has a NULL after the last. */
struct environment {
    char **entries;
    size_t count;
};

#define SCOPED_ENVIRONMENT(name) OWNED(environment_release) struct environment name = { 0 }

void environment_release(struct environment *environment);
/* Copies the entries, which replace those of the same name. Into an empty one it is linear. */
void environment_import(struct environment *environment, const char *const *entries, size_t count);
void environment_set(struct environment *environment, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Does nothing if it is set, or the value is NULL. */
void environment_set_default(struct environment *environment, const char *name, const char *value);
void environment_unset(struct environment *environment, const char *name);
const char *environment_get(const struct environment *environment, const char *name);

/* Sets what every allocation has, under sbatch, salloc and srun alike: SLURM_JOB_ID, its nodes,
 * CPUs, tasks, memory and array, and the variables for MPI launchers. Those of them that do not
 * apply to this job are unset, so that none is inherited from an outer job. */
void environment_describe_job(struct environment *environment, const struct job *job,
                              const char *cluster);

/* Describes each component again, with _HET_GROUP_ and its number after each name, and makes
 * SLURM_JOB_ID the first's. Without components it does nothing. */
void environment_describe_components(struct environment *environment, const struct job *components,
                                     size_t count, const char *cluster);
/* Makes the plain variables those of one component, as if it were a job of its own. */
void environment_enter_component(struct environment *environment, uint32_t group);

/* Sets the variable to counts by node, folded as in 2(x3),1. */
void environment_set_counts(struct environment *environment, const char *name,
                            const uint32_t *counts, size_t count);
