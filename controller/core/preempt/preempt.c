#include "controller/core/preempt/preempt.h"

#include "controller/core/preempt/contenders.h"
#include "controller/core/preempt/pauses.h"
#include "controller/core/preempt/promises.h"
#include "controller/core/preempt/tenures.h"
#include "controller/core/timeline/backfill.h"

void preempt_init(struct core *core)
{
    core->preemption = xcalloc(1, sizeof *core->preemption);
    core->preemption->line.before = has_waited_longer;
    core->preemption->rest_until_us = INT64_MIN;
}

void preempt_release(struct core *core)
{
    struct preemption *preemption = core->preemption;
    for (size_t rank = 0; preemption->free_cores && rank < core->node_count; rank++)
        bitmap_destroy(&preemption->free_cores[rank]);
    timer_cancel(&core->calendar, &preemption->turn);
    timer_cancel(&core->calendar, &preemption->exemption);
    timer_cancel(&core->timeouts, &preemption->rested);
    heap_release(&preemption->line);
    free((void *)preemption->free_cores);
    free(preemption->rooms);
    free(preemption);
}

void preempt_derive(struct core *core, struct run *run, const struct job *job)
{
    promise_update(core, run, job);
    tenure_update(core, run, job);
}

void preempt_forget(struct core *core, struct run *run)
{
    promise_forget(core, run);
    tenure_forget(core, run);
}

/* Resuming comes last, so that nothing is woken only to be suspended again. */
void preempt_advance(struct core *core)
{
    struct preemption *preemption = core->preemption;
    if (core->settings->preempt.type && preemption->pass != core->pass &&
        !backfill_is_under_way(core)) {
        preemption->pass = core->pass;
        contenders_try(core);
    }
    SCOPED_BITMAP(changed);
    hwloc_bitmap_copy(changed, core->changed);
    hwloc_bitmap_zero(core->changed);
    if (preemption->has_void_promise || (preemption->promises && !hwloc_bitmap_iszero(changed)))
        promises_review(core, changed);
    if (preemption->echelons)
        pauses_review(core, changed);
}
