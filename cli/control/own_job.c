#include "cli/control/own_job.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { GRACE_SECONDS = 5 };

static void end_grace(int number)
{
    signal(SIGTERM, SIG_DFL);
    raise(SIGTERM);
}

static void begin_grace(int number)
{
    signal(SIGTERM, SIG_IGN);
    signal(SIGALRM, end_grace);
    alarm(GRACE_SECONDS);
}

void outlast_own_job(void)
{
    struct sigaction present;
    if (getenv("SLURM_JOB_ID") && sigaction(SIGTERM, NULL, &present) == 0 &&
        present.sa_handler == SIG_DFL)
        signal(SIGTERM, begin_grace);
}
