/* What a node daemon and a supervisor agree on besides their messages. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

/* The descriptors that a supervisor is born with. */
enum {
    SUPERVISOR_LAUNCH_FD,
    SUPERVISOR_LINK_FD,
    SUPERVISOR_LOG_FD,
    SUPERVISOR_LISTENER_FD,
    SUPERVISOR_ORDERS_FD, /* the only one that is not its step's */
    SUPERVISOR_FD_COUNT,
    STEP_FD_COUNT = SUPERVISOR_ORDERS_FD,
};

/* Supervisors are forked by the nursery, which is `sluice-step NODE NURSERY_OPTION`. Each packet on
 * its socket has a title, which takes the place of that option in ps, and those descriptors. It
 * answers with a pid_t, or with an error number that is negated. A supervisor that can take another
 * step sends a byte on its own socket, and gets such a packet with the step's descriptors. */
#define NURSERY_OPTION "--nursery-of-supervisors"
enum { NURSERY_FD = 0 };

/* A step's files in the spool are named SERIAL.SUFFIX. */
#define SPOOL_SOCKET "socket" /* where a new daemon finds the supervisor */
#define SPOOL_SCRIPT "script"
#define SPOOL_END "end" /* the step_ended of a supervisor that left while no daemon ran */

/* A supervisor changes the mode of its socket before it does anything for the step. So a step whose
 * daemon or nursery died while handing it over is known not to have begun. The first mode is one
 * that no admin's chmod would bring back, since that would run a script twice. */
enum { SOCKET_MODE_OFFERED = 0200, SOCKET_MODE_TAKEN = 0700 };

/* The files of a run that has a prolog or an epilog are named likewise. */
#define SPOOL_RUN "run"       /* its site_run */
#define SPOOL_PROLOG "prolog" /* the outcome */
#define SPOOL_EPILOG "epilog"
#define SPOOL_PLUGINS "plugins" /* that of their job_end */

/* A folder with a file for each uid, which holds its name on this host. */
#define SPOOL_USERS "users"

struct spool_name {
    char text[32];
};

static inline struct spool_name spool_name(uint64_t serial, const char *suffix)
{
    struct spool_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64 ".%s", serial, suffix);
    return name;
}
