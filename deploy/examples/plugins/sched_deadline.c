/* sched/deadline: the earliest --deadline goes first, and jobs without one come after all those.
 *
 *     SchedulerPlugin=sched/deadline */
#include <sluice/plugin.h>
#include <string.h>

#define WITHOUT_DEADLINE 1
#define HIGHEST INT64_C(4000000000)

static uint32_t priority_for(struct sluice_job *job)
{
    int64_t deadline = job->number(job, "deadline");
    if (deadline == SLUICE_UNSET || deadline >= HIGHEST)
        return WITHOUT_DEADLINE;
    return (uint32_t)(WITHOUT_DEADLINE + HIGHEST - deadline);
}

static uint32_t first_priority(struct sluice_host *host, struct sluice_job *request)
{
    return priority_for(request);
}

/* A deadline may have been changed since. Held jobs have priority zero, and stay held. */
static int before_pass(struct sluice_host *host, struct sluice_queue *queue)
{
    for (struct sluice_job *job; (job = queue->next(queue));) {
        int64_t priority = job->number(job, "priority");
        if (strcmp(job->text(job, "state_name"), "PENDING") == 0 && priority > 0 &&
            priority != priority_for(job) && queue->set_priority(queue, job, priority_for(job)) < 0)
            return -1;
    }
    return 0;
}

const struct sluice_sched_plugin sluice_sched_plugin = {
    .plugin = { .version = SLUICE_SCHED_VERSION },
    .first_priority = first_priority,
    .before_pass = before_pass,
};
