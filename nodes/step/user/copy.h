/* Writing the file that sbcast sends. */
#pragma once

#include "schemas/base/error.h"

/* Reads the content from `input`. The file appears complete or not at all. */
int copy_receive(const struct file_copy *file, int input, struct error *error);
