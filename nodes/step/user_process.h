/* Children of a supervisor that run as the job's user. The files in user/ run only in them. */
#pragma once

#include "nodes/step/plan.h"

#include <sys/types.h>

/* Scripts look for Slurm's name for the supervisor in a job's errors. */
#define SLURM_ERROR_PREFIX "slurmstepd: error: "

enum {
    USER_EXTRA_FD = STANDARD_STREAMS,
    USER_PMI_FD = 17, /* above those that scripts take for themselves */
};

struct user_process {
    int fds[STANDARD_STREAMS + 1]; /* become 0, 1, 2 and USER_EXTRA_FD; only the last may be -1 */
    int pmi_fd;                    /* becomes USER_PMI_FD, if it is above zero */
    bool takes_terminal;           /* its standard input */
    const char *cgroup;            /* to join, or NULL */
    const uint32_t *task;          /* its index, if it is one; it then has a failure too */
    struct error *failure;         /* shared memory, for a failure to become the user; or NULL */
};

/* Like fork. The child leads a process group, and has those descriptors and no others, the user's
 * ids, groups and umask, and the root folder as its working folder. Signals are still blocked. */
pid_t user_process_fork(const struct plan *plan, const struct user_process *process);

void user_process_unblock_signals(void);

/* Writes a line to standard error, as Slurm's supervisor would. */
void user_process_complain(const char *format, ...) PRINTF_LIKE(1, 2);
