/* Ports that a step has to itself on each of its nodes: --resv-ports. */
#pragma once

#include "controller/core/steps/layout.h"

/* Finds the lowest run of free ports for the layout. Fails as busy if other steps have them. */
int ports_choose(const struct core *core, uint32_t asked, struct layout *layout,
                 struct error *error);
