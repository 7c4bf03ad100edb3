/* The fields that stand for a job's request of generic resources, in Slurm's tres_per_ notation. */
#pragma once

#include "controller/policy/field_access.h"

/* A field's `at` is its scope or facet. */
GETTER(get_gres);
SETTER(set_gres);
GETTER(get_tasks_per_gpu);

/* The view's own copy of the request, which counts as changed. */
struct gres_request *view_edit_gres(struct view *view);
