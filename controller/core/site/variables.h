/* What the site's prologs and epilogs are told of a run. Nothing comes from its environment. */
#pragma once

#include "controller/core/state.h"

/* Into the scratch arena. `share` is the one of the node that runs the program, or NULL. */
const struct site_run *site_describe_run(struct core *core, const struct job *job,
                                         const struct share *share);
