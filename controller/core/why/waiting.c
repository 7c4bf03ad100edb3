/* A pending job: what it waits for in a word, and when it should start. */
#include "controller/core/jobs/components.h"
#include "controller/core/limits/limits.h"
#include "controller/core/timeline/forecast.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/why/inquest.h"
#include "schemas/wire/wire.h"

enum { COMPONENTS_EXPLAINED = 8 };

static const char *const headlines[] = {
    [JOB_REASON_PRIORITY] = "waits behind other jobs",
    [JOB_REASON_RESOURCES] = "is next in line, and waits for room",
    [JOB_REASON_HELD_USER] = "is held",
    [JOB_REASON_HELD_ADMIN] = "is held by an operator",
    [JOB_REASON_BEGIN_TIME] = "may not begin yet",
    [JOB_REASON_ARRAY_TASK_LIMIT] = "waits for other tasks of its array",
    [JOB_REASON_PARTITION_DOWN] = "waits for its partition to come up",
    [JOB_REASON_PARTITION_INACTIVE] = "waits for its partition to come up",
    [JOB_REASON_PARTITION_NODE_LIMIT] = "cannot start in its partition",
    [JOB_REASON_PARTITION_TIME_LIMIT] = "cannot start in its partition",
    [JOB_REASON_PARTITION_CONFIG] = "cannot start in its partition",
    [JOB_REASON_MAX_MEMORY] = "cannot start in its partition",
    [JOB_REASON_BAD_CONSTRAINTS] = "asks for something that the cluster no longer has",
    [JOB_REASON_NODE_NOT_AVAILABLE] = "waits for nodes that are out of service",
    [JOB_REASON_INVALID_ACCOUNT] = "has lost its account",
    [JOB_REASON_INVALID_QOS] = "has lost its QOS",
    [JOB_REASON_RESERVATION] = "waits for its reservation",
    [JOB_REASON_RESERVATION_DELETED] = "is held, because its reservation is gone",
    [JOB_REASON_MAINTENANCE] = "waits until after maintenance",
    [JOB_REASON_NODES_RESERVED] = "waits for nodes that are reserved",
    [JOB_REASON_DEPENDENCY] = "waits for other jobs",
    [JOB_REASON_DEPENDENCY_NEVER] = "will never start as it is",
    [JOB_REASON_LICENSES] = "waits for licenses",
    [JOB_REASON_MAX_REQUEUE] = "is held, because it was requeued too often",
    [JOB_REASON_CLUSTER_INACTIVE] = "waits for this cluster to take part in its federation",
    [JOB_REASON_START_LOCK] = "waits for the federation to let it start",
    [JOB_REASON_OTHER_CLUSTERS] = "waits on other clusters",
    [JOB_REASON_EXTERNAL_SCHEDULER] = "waits for the site's own scheduler",
};

static const char *headline_for(enum job_reason reason)
{
    if (reason < COUNT_OF(headlines) && headlines[reason])
        return headlines[reason];
    return reason >= JOB_REASON_QOS_GRP_JOBS ? "is held back by a limit" : "waits";
}

static void explain_causes(const struct inquest *inquest)
{
    explain_barriers(inquest);
    if (!inquest->run->annex->promise)
        explain_places(inquest);
}

static void explain_components(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    narrate(story, WHY_KIND_CAUSE, "Its %u components start together, when all can.",
            inquest->run->het_count);
    for (uint32_t offset = 0; offset < MIN(inquest->run->het_count, COMPONENTS_EXPLAINED);
         offset++) {
        struct run *run = component_of(inquest->core, inquest->run, offset);
        if (!run || run->state != JOB_STATE_PENDING)
            continue;
        const struct inquest part = inquest_into(inquest->core, inquest->request, story, run);
        story->prefix = arena_printf(story->arena, "Component %u", offset);
        explain_causes(&part);
    }
    story->prefix = NULL;
}

/* Backfill plans only for the head of the queue. For the others, the timeline gives a bound. */
static void foretell_unplanned(const struct inquest *inquest)
{
    struct core *core = inquest->core;
    struct story *story = inquest->story;
    const struct ticket *ticket = inquest->run->tickets;
    while (ticket && (limits_reason(core, ticket) || !shape_fits_alive(core, ticket->shape)))
        ticket = ticket->next;
    if (!ticket)
        return;
    const struct plan *plan = plans_of(core, inquest->run->serial);
    int64_t start =
        plan ? plan->booking.start : forecast_start(core, ticket->shape, inquest->job).start;
    if (start == NEVER)
        narrate(story, WHY_KIND_OUTLOOK,
                "Its start cannot be foreseen, because what is in its way has no end in sight.");
    else if (start > story->now)
        narrate(story, WHY_KIND_OUTLOOK,
                "It has no planned start yet. If all jobs use their time, room comes %s at the "
                "earliest.",
                moment_words(story, start))
            ->time = start;
}

static void foretell(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    story->start_time = job->start_time;
    if (job->planned_nodes) {
        bool is_due = job->start_time <= story->now;
        narrate(story, WHY_KIND_OUTLOOK, "It should start %s%s%s.%s",
                is_due ? "any moment" : moment_words(story, job->start_time),
                is_hidden(inquest, PRIVATE_NODES) ? "" : " on ",
                is_hidden(inquest, PRIVATE_NODES) ? "" : clipped(story, job->planned_nodes),
                is_due ? "" : " It can be sooner if jobs end early, or later if others get ahead.")
            ->time = is_due ? 0 : job->start_time;
    } else if (job->reason == JOB_REASON_PRIORITY || job->reason == JOB_REASON_RESOURCES ||
               job->reason == JOB_REASON_LICENSES) {
        foretell_unplanned(inquest);
    }
    if (job->spec->deadline)
        narrate(story, WHY_KIND_OUTLOOK,
                "It is dropped once it could no longer end by its deadline, %s.",
                moment_words(story, job->spec->deadline))
            ->time = job->spec->deadline;
}

void explain_waiting(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    narrate(story, WHY_KIND_SUMMARY, "Job %s %s (%s). It was %s %s.", story->subject,
            headline_for(job->reason), wire_enum_label(&job_reason_enum, job->reason),
            job->restarts ? "requeued" : "submitted",
            moment_words(story, MIN(job->submit_time, story->now)));
    if (inquest->run->het_count)
        explain_components(inquest);
    else
        explain_causes(inquest);
    foretell(inquest);
    if (!((const struct why_query *)inquest->request->body)->no_changes)
        explain_remedies(inquest);
}
