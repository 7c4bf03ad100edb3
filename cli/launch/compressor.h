/* Compresses a file in a child process, while the result is being sent. */
#pragma once

#include "schemas/base/error.h"

#include <sys/types.h>

struct compressor {
    pid_t pid;
    int output; /* a pipe that yields one LZ4 frame */
};

int compressor_start(struct compressor *compressor, int input, struct error *error);
void compressor_stop(struct compressor *compressor); /* takes one that is zeroed */
