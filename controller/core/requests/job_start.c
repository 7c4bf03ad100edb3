/* job_start: an external scheduler chooses the job and its nodes. The rules are still ours. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/schedule/scheduler.h"
#include "controller/core/schedule/start.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/wire/wire.h"

static bool try_to_start(struct core *core, struct run *run, hwloc_const_bitmap_t open)
{
    if (array_is_at_limit(run))
        return false;
    for (struct ticket *ticket = run->tickets; ticket; ticket = ticket->next)
        if (!ticket->lane->list && !limits_hold_back(core, ticket) &&
            licenses_suffice(core, ticket->shape) &&
            ticket_start(core, ticket, &(struct chance){ .open = open }))
            return run->obstacle != JOB_REASON_START_LOCK;
    return false;
}

static struct run *find_pending(struct core *core, const struct job_ref *ref, struct error *error)
{
    struct run *run = select_one(core, ref, error);
    if (!run)
        return NULL;
    if (run->state != JOB_STATE_PENDING) {
        error_set(error, ERROR_CODE_JOB_STARTED, "job %u is not in the queue", run->id);
        return NULL;
    }
    if (ref->tasks && run->member && run->member->is_bundle) {
        error_set(error, ERROR_CODE_ARRAY, "the tasks of an array start in order; name it as %u",
                  ref->id);
        return NULL;
    }
    struct run *leader = run->het_count ? component_of(core, run, 0) : NULL;
    return leader ? leader : run;
}

int handle_job_start(struct core *core, const struct request *request, struct error *error)
{
    const struct job_start *start = request->body;
    if (!core->settings->external_scheduler)
        return fail(error, ERROR_CODE_INVALID,
                    "the controller starts jobs itself; set SchedulerType=sched/external");
    scheduler_run(core); /* lets back the jobs that limits hold no longer */
    SCOPED_BITMAP(open);
    struct run *run = find_pending(core, start->job, error);
    if (!run || (start->nodes && nodes_parse(core, start->nodes, open, error) < 0))
        return -1;
    if (!start->nodes)
        hwloc_bitmap_fill(open);
    hwloc_bitmap_and(open, open, core->open);
    if (try_to_start(core, run, open)) {
        acknowledge(core, &request->asker);
        return 0;
    }
    enum job_reason reason = queue_reason(core, run);
    if (reason == JOB_REASON_EXTERNAL_SCHEDULER)
        reason = JOB_REASON_RESOURCES;
    return fail(error, ERROR_CODE_BUSY, "job %u cannot start now (%s)", run->id,
                wire_enum_label(&job_reason_enum, reason));
}
