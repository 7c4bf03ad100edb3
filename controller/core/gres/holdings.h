/* The devices that jobs and steps hold, and how their placements record them. */
#pragma once

#include "controller/core/gres/stock.h"
#include "controller/core/state.h"

/* These take NULL, and then do nothing. The share has its node. */
void share_take_devices(struct share *share, const struct stock *devices);
void share_return_devices(struct share *share);
void part_take_devices(struct part *part, const struct stock *devices);
void part_return_devices(struct part *part);

/* What the placement has on its node with that index, and the stock still has. It is scratch. */
const struct stock *devices_placed(struct core *core, const struct stock *stock,
                                   const struct placement *placement, uint32_t node);

/* Sets the placement's devices and tres from a stock for each of its nodes. */
void devices_describe(struct core *core, const struct stock *const *by_node,
                      struct placement *placement);
