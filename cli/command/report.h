/* What commands tell the user on standard error, as `sbatch: error: ...`. */
#pragma once

#include "schemas/base/error.h"

extern const char *command_name; /* such as "sbatch", or "sluice up" */

/* Control characters are escaped, and a newline is added. */
void report_note(const char *format, ...) PRINTF_LIKE(1, 2);
void report_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void report_error(const char *format, ...) PRINTF_LIKE(1, 2);
/* Without the command's name, for the lines that programs expect to begin with Slurm's words. */
void report_bare(const char *format, ...) PRINTF_LIKE(1, 2);

/* Reports the error and returns 1: `return report_failure(&error);`. */
int report_failure(const struct error *error);

/* Flushes standard output at a command's end. Returns its status, or 1 for a 0 if output is lost.
 */
int report_unwritten_output(int status);
