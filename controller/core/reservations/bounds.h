/* What reservations leave to a job, on the timeline. A whole node is simply closed. Of cores and
 * licenses, the part of a reservation that its own jobs do not use is kept from all others. */
#pragma once

#include "controller/core/timeline/outlook.h"

/* Lowers the room's cores. Returns the next start at which they may differ. */
int64_t bounds_on_node(const struct outlook *outlook, const struct live_node *node,
                       struct room *room);

/* The outlook's start, if reservations leave it so many; or else a later start to try. */
int64_t bounds_on_license(const struct outlook *outlook, uint32_t index, uint32_t count);

/* For a job that is to start now by other means than an outlook: takes away the nodes on which it
 * might use what is reserved. */
void bounds_narrow(struct core *core, const struct wish *wish, hwloc_bitmap_t nodes);

/* Why reservations keep a job from starting now, even if other jobs make way. None if they do not.
 */
enum job_reason bounds_reason(struct core *core, const struct run *run, struct shape *shape);

/* FIRST_CORES: starts a job's choice of cores on its own side of the divide. */
void bounds_choose_cores(const struct core *core, const struct shape *shape,
                         const struct pick *pick, hwloc_bitmap_t chosen);
