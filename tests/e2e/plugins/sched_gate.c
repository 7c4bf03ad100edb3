/* A sched plugin that holds each job named "gated" before a pass can start it. One named "die"
 * kills it. */
#include <signal.h>
#include <sluice/plugin.h>
#include <string.h>

static int before_pass(struct sluice_host *host, struct sluice_queue *queue)
{
    for (struct sluice_job *job; (job = queue->next(queue));) {
        const char *name = job->text(job, "name");
        if (strcmp(name, "die") == 0)
            raise(SIGKILL);
        if (strcmp(name, "gated") == 0 && job->number(job, "priority") > 0 &&
            queue->hold(queue, job, true) < 0)
            return -1;
    }
    return 0;
}

const struct sluice_sched_plugin sluice_sched_plugin = { { SLUICE_SCHED_VERSION },
                                                         .before_pass = before_pass };
