#include "controller/core/jobs/restoration.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "schemas/wire/wire.h"

/* For each row that is written, so that at most one run in this many is overdue. */
enum { SLOTS_SWEPT = 8 };

static void drop_earlier_row(struct core *core, uint64_t serial)
{
    struct run_slot *slot = slot_find(core, serial);
    if (slot && slot->run) {
        array_leave(core, slot->run); /* first, or the array would keep its outcome */
        run_forget(core, slot->run);
    } else if (slot && slot->deferred) {
        free(slot_take_deferred(core, slot));
    }
}

static bool is_superseded(struct core *core, const struct job *job)
{
    const struct run *latest = run_by_id(core, job->id);
    return latest && latest->serial > job->serial;
}

void job_restore(struct core *core, uint64_t serial, const struct job *job, struct bytes encoded)
{
    drop_earlier_row(core, serial);
    if (!job || job->origin != JOB_ORIGIN_HERE)
        return;
    if (job->state == JOB_STATE_RUNNING || job->state == JOB_STATE_SUSPENDED || job->completing)
        slot_defer(core, job);
    else if (!is_superseded(core, job))
        run_remember_encoded(core, run_new(core, job), job,
                             encoded.size ? encoded : job_encode(core, job));
}

void jobs_restore_deferred(struct core *core)
{
    for (size_t i = 0; core->deferred_runs && i < core->slot_count; i++) {
        if (!core->slots[i].deferred)
            continue;
        SCRATCH_SCOPE(core);
        FREED struct job *job = slot_take_deferred(core, &core->slots[i]);
        struct run *run = run_new(core, job);
        allocation_restore(core, run, job);
        run_remember(core, run, job);
    }
}

void jobs_forget_some(struct core *core, int64_t time)
{
    size_t first = runs_after(core, core->swept_serial);
    size_t end = MIN(first + SLOTS_SWEPT, core->slot_count);
    for (size_t i = first; i < end; i++) {
        struct run *run = core->slots[i].run;
        if (run && run->is_settled && core->settings->min_job_age &&
            run->timer.at_us <= SECONDS(time))
            run_forget(core, run);
    }
    core->swept_serial = end < core->slot_count ? core->slots[end - 1].serial : 0;
}
