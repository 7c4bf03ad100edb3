/* Who changed the cluster, and how: the events of the admin topic. */
#pragma once

#include "controller/core/state.h"

bool audit_takes(const struct wire_type *type);
/* After such a request has succeeded. */
void audit_request(struct core *core, const struct request *request);
