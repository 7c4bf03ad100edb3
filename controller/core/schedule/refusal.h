/* Says why a shape can never fit: what it asks for, and the most that there is. */
#pragma once

#include "controller/core/schedule/shapes.h"

/* `allowed` are the nodes of its partition that its constraint and exclusions leave. */
void refusal_explain(struct core *core, const struct shape *shape, hwloc_const_bitmap_t allowed,
                     struct error *error);

/* Whether it asks for more nodes or CPUs than its whole partition has. */
bool refusal_is_for_size(struct core *core, const struct shape *shape);
/* Whether a node of its partition has its memory, but none the CPUs that must go with that. */
bool refusal_is_for_raised_cpus(struct core *core, const struct shape *shape);
