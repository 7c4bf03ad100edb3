/* Begins each line of output with the rank of its task. */
#pragma once

#include "schemas/base/buffer.h"

/* One for each descriptor. */
struct labeller {
    int width;     /* of a rank */
    bool mid_line; /* the last line written has no end yet */
    uint32_t task; /* whose line that is */
};

struct labeller labeller_for(uint32_t task_count);

/* If another task's line is open, that is ended first, so that no line has two authors. */
void labeller_add(struct labeller *labeller, uint32_t task, struct bytes data, struct buffer *out);
void labeller_end_line(struct labeller *labeller, struct buffer *out);
