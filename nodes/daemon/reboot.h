/* RebootProgram. */
#pragma once

/* Starts it, and does not wait: the controller notices a node that does not come back. */
void reboot_run(const char *program_and_arguments);
