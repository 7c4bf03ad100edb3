/* What a step holds of its job on one node: CPUs, memory and devices. */
#pragma once

#include "controller/core/state.h"

struct part *part_find(const struct share *share, uint64_t step_serial); /* or NULL */

struct part *part_attach(struct live_step *step, uint32_t index, struct share *share);
void part_take_cpus(struct part *part, uint32_t cpus, hwloc_const_bitmap_t within_threads);
void part_take_memory(struct part *part, uint64_t memory);
void part_detach(struct part *part); /* which gives all back */

void part_cores(const struct part *part, hwloc_bitmap_t out);
hwloc_bitmap_t threads_of(hwloc_const_bitmap_t cores, const struct live_node *node); /* a new one */
