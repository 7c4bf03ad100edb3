/* Signs credentials, cut down to what nodes need. */
#pragma once

#include "controller/core/state.h"

/* Fills in the times and the identity of one that has its serial, purpose, job, step and hashes.
 * The grant is in the scratch arena. */
const struct grant *issue_credential(struct core *core, struct credential credential);
