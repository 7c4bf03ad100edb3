/* A node's devices, and which of them a placement gives to a job or step. */
#pragma once

#include "schemas/messages.h"

#define GRES_GPU "gpu"

/* Shards and MPS are shares of a GPU. */
bool gres_is_shared(const char *name);

/* `node` is an index into the placement's nodes. A GPU counts as given if shares of it are. */
bool device_is_given(const struct device *device, const struct placement *placement, uint32_t node);
