/* Whether a credential that the controller has signed allows anything here and now. */
#pragma once

#include "nodes/daemon/state.h"

/* `index` is where this node should be among the step's nodes. */
int admission_check(const struct daemon *node, const struct credential *credential, uint32_t index,
                    struct error *error);
