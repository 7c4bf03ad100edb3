/* Multi-category security: a job may keep its nodes to the jobs that have the same label. */
#pragma once

#include "controller/core/state.h"

/* Checks the label that a new job asks for, or gives it its owner's, as MCSPlugin says. */
int labels_settle(const struct core *core, const struct identity *owner, struct job_spec *spec,
                  struct error *error);

/* The open nodes that labels leave to the run. If that takes a new bitmap, it is also in *made. */
hwloc_const_bitmap_t labels_allow(const struct core *core, const struct run *run,
                                  hwloc_const_bitmap_t open, hwloc_bitmap_t *made);
