/* Which of a step's GPUs on a node each of its tasks is told of: --gpu-bind. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum gpu_bind_kind {
    GPU_BIND_NONE,
    GPU_BIND_CLOSEST,
    GPU_BIND_MAP,
    GPU_BIND_MASK,
    GPU_BIND_PER_TASK,
    GPU_BIND_SINGLE,
};

struct gpu_bind {
    enum gpu_bind_kind kind;
    bool verbose;
    uint32_t count; /* GPUs for each task, or with single tasks for each GPU */
    struct gpu_choice {
        uint64_t value; /* an id or a mask */
        uint32_t repeats;
    } * choices;
    size_t choice_count;
};

/* NULL binds nothing. */
int gpu_bind_parse(const char *text, struct arena *arena, struct gpu_bind *out,
                   struct error *error);

/* What --gpu-bind says, or else what the request's counts imply. NULL if nothing does. */
const char *gpu_bind_of(const struct gres_request *request, struct arena *arena);

/* The id or mask for a node's task. The list begins again when it runs out. */
uint64_t gpu_bind_choice(const struct gpu_bind *bind, uint32_t task);
