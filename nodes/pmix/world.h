/* Tells libpmix of the ranks: where each one runs, and which may connect here. */
#pragma once

#include "schemas/base/error.h"

/* `folder` is for the ranks' temporary files. */
int world_register(const struct mpi_world *world, const char *folder, struct error *error);
void world_deregister(const struct mpi_world *world);
