/* A new dependency may name a job that has left memory. The driver asks core_forgotten_targets
 * before it hands a request over, and looks them up in the history. */
#pragma once

#include "controller/core/state.h"

/* Completes a fate that names its job from what came with the request. False if nothing did. */
bool fate_recall(const struct core *core, struct fate *fate);
