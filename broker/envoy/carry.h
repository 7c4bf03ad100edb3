/* Carries one of a command's connections to the gate of a login host. */
#pragma once

/* Returns when either side has closed. Takes the descriptor. */
void envoy_carry(int fd, const char *passport_path);
