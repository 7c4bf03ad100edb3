/* The pseudo-terminal of srun --pty. */
#pragma once

#include "schemas/base/error.h"

/* The master does not block. */
int terminal_open(int *master, int *slave, struct error *error);

/* Does nothing if the master is -1. */
void terminal_resize(int master, uint32_t rows, uint32_t columns);
void terminal_type_end_of_file(int master);
