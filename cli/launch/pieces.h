/* What srun launches: one step, or one piece of a step for each component that it names. */
#pragma once

#include "cli/launch/step.h"
#include "cli/submit/components.h"

struct launches {
    struct launch *items;
    size_t count;
    struct other_mode mode; /* set, with a failure, if this is another command's work */
};

/* Reads the options of each, and has `prepare` complete it while its component's variables stand
 * in for the job's. */
typedef int launch_preparer(struct launch *launch, struct part whole, struct arena *arena,
                            struct error *error);
int launches_read(struct part whole, launch_preparer *prepare, struct arena *arena,
                  struct launches *out, struct error *error);
void launches_release(struct launches *launches);
