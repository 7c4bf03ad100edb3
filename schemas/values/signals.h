/* Signals by name, and wait(2) statuses as users see them. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* USR1, SIGUSR1, usr1 or 10. */
int signal_parse(const char *text, uint32_t *signal, struct error *error);

/* CODE:SIGNAL, as in 3:0 and 0:9. */
void wait_status_format(uint32_t status, struct buffer *out);
/* As a shell has it: the exit code, or 128 plus the signal. Out of memory is 1. */
int wait_status_exit_code(uint32_t status);
/* WAIT_OUT_OF_MEMORY, or else the one with the higher wait_status_exit_code. */
uint32_t wait_status_highest(uint32_t a, uint32_t b);
