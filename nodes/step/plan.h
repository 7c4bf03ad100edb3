/* What a supervisor is to run on its node, worked out from the launch. It never changes. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum plan_kind { PLAN_STEP, PLAN_BATCH, PLAN_COPY, PLAN_SESSION };

enum { STANDARD_STREAMS = 3 };

struct plan {
    enum plan_kind kind;
    struct supervisor_launch launch;
    struct step_command command;
    struct containment containment; /* the settings', or zeroed if they have none */
    uint64_t serial;                /* the credential's */
    struct bytes command_hash;
    const struct job *job;
    const struct step *step;
    const struct step *whole; /* that the step is a piece of, or else the step itself */
    const struct job *components;
    size_t component_count;
    const struct identity *identity;

    const uint32_t *ranks; /* of the tasks on this node; a copy counts as one task */
    uint32_t task_count;
    const char *work_dir;
    const char *script_path;                      /* for a batch step */
    struct task_stream streams[STANDARD_STREAMS]; /* by descriptor, with the defaults applied */
    bool appends;
    const struct binding *binding; /* NULL if its tasks are not bound */
};

/* The plan points into the arena and into the encoded supervisor_launch. If only the command is at
 * fault, the plan is left with its job and no tasks, so that the failure can be reported. */
int plan_read(struct bytes launch, struct arena *arena, struct plan *out, struct error *error);

/* Whether all of the step ends when any of it runs out of memory. */
bool plan_oom_kills_step(const struct plan *plan);

/* Below, `task` counts this node's tasks from 0. */
enum stream_route plan_route(const struct plan *plan, uint32_t task, int fd);
bool plan_has_terminal(const struct plan *plan, uint32_t task);
bool plan_labels(const struct plan *plan, uint32_t task, int fd);
/* The file of a stream that leads to one. */
const char *plan_path(const struct plan *plan, uint32_t task, int fd, struct arena *arena);
bool plan_joins_error_to_output(const struct plan *plan, uint32_t task);

/* With a NULL after the last word. NULL if the task has no program. */
const char **plan_argv(const struct plan *plan, uint32_t task, struct arena *arena);
