/* What every daemon does first. Daemons stay in the foreground and log to standard error. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* An option that names a file or folder. */
struct daemon_path {
    const char *option, *help;
    const char **value;
    /* Without --passport a daemon is a site's, and the options that are left out are these. Else
     * they are needed. */
    const char *at_a_site;
};

/* Reads those options, of which the first is --passport, and --pid-file, --verbose, --help and
 * --version; exits on a mistake. Locks the pid file for the life of the process, ignores SIGPIPE,
 * and raises the limit on open files. A site's daemon that root starts becomes the owner of its
 * passport's folder. Returns libev's default loop, which SIGTERM and SIGINT break. */
struct ev_loop *daemon_start(int argc, char **argv, const struct daemon_path *paths, size_t count);

/* An option without a value, which sets *is_set, or calls `instead`, which must not return. */
struct daemon_switch {
    const char *option, *help;
    char letter;
    bool *is_set;
    void (*instead)(void);
};

/* Likewise, with some of those. */
struct ev_loop *daemon_start_with(int argc, char **argv, const struct daemon_path *paths,
                                  size_t count, const struct daemon_switch *switches,
                                  size_t switch_count);

/* The daemon that holds this pid file's lock, or 0. A stale file never names another process. */
pid_t daemon_holding(const char *pid_file);
