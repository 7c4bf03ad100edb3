/* A daemon that starts anew as the same process. Any daemon may be restarted at any time, so that
 * is how one takes new keys and addresses. */
#pragma once

#include <ev.h>
#include <stdbool.h>

/* Before anything changes the arguments or the working folder. */
void daemon_remember_start(int argc, char **argv);
/* Breaks the loop. */
void daemon_restart(struct ev_loop *loop, const char *why);
void daemon_forgo_restart(void); /* it has been told to stop */
bool daemon_is_restarting(void);
/* The last thing in main: starts anew if that was asked for, and else returns the status. */
int daemon_end(int status);
