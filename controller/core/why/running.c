/* A job that has started and not ended. */
#include "controller/core/jobs/allocation.h"
#include "controller/core/why/inquest.h"
#include "schemas/wire/wire.h"

static void explain_pause(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    narrate(story, WHY_KIND_SUMMARY, "Job %s was suspended %s.", story->subject,
            moment_words(story, job->suspend_time))
        ->time = job->suspend_time;
    narrate(story, WHY_KIND_CAUSE, "%s",
            job->pause_order ? "Another job has its CPUs, by preemption or for a turn. It goes on "
                               "by itself when they are free."
                             : "An operator suspended it, and it goes on after scontrol resume.");
}

static void name_silent_node(const struct inquest *inquest)
{
    if (is_hidden(inquest, PRIVATE_NODES))
        return;
    FOR_EACH_SHARE (share, inquest->run->allocation) {
        if (share->node->responding)
            continue;
        narrate(inquest->story, WHY_KIND_CAUSE, "Its node %s does not respond.",
                share->node->declared->name);
        return;
    }
}

void explain_running(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    if (job->state == JOB_STATE_SUSPENDED) {
        explain_pause(inquest);
        return;
    }
    narrate(story, WHY_KIND_SUMMARY, "Job %s is running on %s. It started %s.", story->subject,
            clipped(story, job->placement->nodes),
            moment_words(story, MIN(job->start_time, story->now)))
        ->time = job->start_time;
    if (job->site_stage)
        narrate(story, WHY_KIND_CAUSE, "Its work begins when the site's %s has ended.",
                job->site_stage == SITE_STAGE_CONTROLLER_PROLOG ? "PrologSlurmctld" : "Prolog");
    if (job->is_stopped)
        narrate(story, WHY_KIND_CAUSE,
                "It was sent SIGSTOP, and keeps its CPUs until it gets SIGCONT.");
    name_silent_node(inquest);
    if (job->eligible_time && job->start_time > job->eligible_time)
        narrate(story, WHY_KIND_CAUSE, "It had waited %s%s%s.",
                span_words(story, job->start_time - job->eligible_time),
                job->last_obstacle ? ", partly with the reason " : "",
                job->last_obstacle ? wire_enum_label(&job_reason_enum, job->last_obstacle) : "");
    int64_t end = job->eviction      ? job->eviction->until
                  : job->cutoff_time ? job->cutoff_time
                                     : job->end_time;
    if (!end)
        narrate(story, WHY_KIND_OUTLOOK, "It has no time limit.");
    else
        narrate(story, WHY_KIND_OUTLOOK, "%s %s.",
                job->eviction      ? "It has been preempted, and its grace time ends"
                : job->cutoff_time ? "A reservation ends it"
                                   : "It reaches its time limit",
                moment_words(story, end))
            ->time = end;
}
