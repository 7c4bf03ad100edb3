/* The CPUs and the memory that a node's tasks are bound to. */
#pragma once

#include "nodes/processes/host_cpus.h"
#include "nodes/step/plan.h"
#include "schemas/values/environment.h"

/* NULL if neither the site nor the user asks for any. */
const struct binding *binding_make(const struct plan *plan, struct arena *arena);

/* Sets SLURM_CPU_BIND, SLURM_MEM_BIND and their parts. */
void binding_describe(const struct plan *plan, struct environment *environment);

/* NULL if the tasks are not bound to CPUs. */
const struct cpu_mask *binding_cpus_of(const struct plan *plan, uint32_t task);

/* For the task's own process. Under verbose, it says what it did on standard error. */
int binding_apply(const struct plan *plan, uint32_t task, struct error *error);
