/* Chooses a step's nodes within its job, and deals its ranks to them. It changes nothing. */
#pragma once

#include "controller/core/state.h"

struct site {
    struct share *share;
    uint32_t tasks, cpus;
    uint64_t memory;
    const struct stock *devices; /* or NULL */
};

/* In the scratch arena. */
struct layout {
    struct site *sites; /* in the job's order */
    uint32_t site_count;
    uint32_t *task_nodes;
    uint32_t task_count;
    uint32_t threads_per_core, tasks_per_core; /* at most; zero is no limit */
    const struct gres_request *gres;
    enum cpu_unit cpu_bind;
    uint32_t first_port, port_count;
    bool overlaps, takes_memory;
};

/* Fails as busy if it would fit once other steps have ended. */
int layout_step(struct core *core, struct allocation *allocation, const struct job *job,
                const struct step_request *request, struct layout *out, struct error *error);
