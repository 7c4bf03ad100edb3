/* A step's cgroups. The supervisor stays outside them, beyond the reach of their OOM killer. */
#pragma once

#include "nodes/cgroups/cgroup.h"
#include "nodes/step/plan.h"

/* A zeroed one stands for a step without cgroups. */
struct confinement {
    bool active, limits_memory;
    struct cgroup_name run, step, tasks;
};

/* Fails only if the settings constrain something, and that cannot be done. */
int confinement_begin(struct confinement *confinement, const struct plan *plan,
                      struct error *error);
void confinement_kill(const struct confinement *confinement, bool epilogs_too);
/* The run's group is left to the daemon, which knows when no more steps will come. */
void confinement_end(struct confinement *confinement);
