#include "controller/core/preempt/tenures.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/preempt/eviction.h"

bool tenure_goes_first(const struct tenure *a, const struct tenure *b, bool youngest_first)
{
    if (!a->pause_order != !b->pause_order)
        return a->pause_order;
    if (!youngest_first && a->node_count != b->node_count)
        return a->node_count < b->node_count;
    if (youngest_first && a->start_time != b->start_time)
        return a->start_time > b->start_time;
    return youngest_first == (a->run->serial > b->run->serial);
}

static bool is_smaller(const struct heap_item *a, const struct heap_item *b)
{
    return tenure_goes_first(CONTAINER_OF(a, struct tenure, in_echelon),
                             CONTAINER_OF(b, struct tenure, in_echelon), false);
}

static bool is_younger(const struct heap_item *a, const struct heap_item *b)
{
    return tenure_goes_first(CONTAINER_OF(a, struct tenure, in_echelon),
                             CONTAINER_OF(b, struct tenure, in_echelon), true);
}

static struct echelon *echelon_join(struct core *core, struct footing footing)
{
    struct echelon *echelon;
    HASH_FIND(hh, core->preemption->echelons, &footing, sizeof footing, echelon);
    if (!echelon) {
        echelon = xcalloc(1, sizeof *echelon);
        echelon->footing = footing;
        echelon->tenures.before = core->settings->preempt.youngest_first ? is_younger : is_smaller;
        HASH_ADD(hh, core->preemption->echelons, footing, sizeof footing, echelon);
    }
    echelon->members++;
    return echelon;
}

void tenure_forget(struct core *core, struct run *run)
{
    struct preemption *preemption = core->preemption;
    struct tenure *tenure = run->annex->tenure;
    if (!tenure)
        return;
    timer_cancel(&core->calendar, &tenure->grace);
    heap_remove(&preemption->line, &tenure->in_line);
    heap_remove(&tenure->echelon->tenures, &tenure->in_echelon);
    if (tenure->is_leaving)
        DL_DELETE(preemption->leaving, tenure);
    preemption->pauses -= tenure->pause_order != 0;
    if (--tenure->echelon->members == 0) {
        HASH_DELETE(hh, preemption->echelons, tenure->echelon);
        heap_release(&tenure->echelon->tenures);
        free(tenure->echelon);
    }
    free(tenure);
    run_annex(run)->tenure = NULL;
}

void tenure_update(struct core *core, struct run *run, const struct job *job)
{
    struct preemption *preemption = core->preemption;
    tenure_forget(core, run);
    if (!run->allocation || job->state == JOB_STATE_PENDING)
        return;
    const struct footing footing = { partition_find(core, job->partition), run->qos };
    bool takes_turns = job->jobs_per_core && !job->het_count && footing_has_gang(core, footing);
    if (!core->settings->preempt.type && !takes_turns && !job->pause_order && !job->eviction)
        return;
    struct tenure *tenure = run_annex(run)->tenure = xmalloc(sizeof *tenure);
    *tenure = (struct tenure){ .run = run,
                               .echelon = echelon_join(core, footing),
                               .start_time = job->start_time,
                               .suspend_time = job->suspend_time,
                               .pause_order = job->pause_order,
                               .node_count = job->node_count,
                               .takes_turns = takes_turns,
                               .is_leaving = run_has_ended(run) || job->eviction };
    if (tenure->is_leaving)
        DL_APPEND(preemption->leaving, tenure);
    else
        heap_put(&tenure->echelon->tenures, &tenure->in_echelon);
    if (job->eviction && !run_has_ended(run))
        timer_set(&core->calendar, &tenure->grace, SECONDS(job->eviction->until), end_grace);
    preemption->pauses += tenure->pause_order != 0;
    if (takes_turns && tenure->pause_order)
        heap_put(&preemption->line, &tenure->in_line);
    FOR_EACH_SHARE (share, run->allocation)
        hwloc_bitmap_set(core->changed, share->node->rank);
    core->must_schedule = true;
}

bool tenure_may_preempt(const struct core *core, const struct tenure *a, const struct tenure *b)
{
    return may_preempt(core, a->echelon->footing, a->run->priority, b->echelon->footing,
                       b->run->priority);
}

size_t tenure_party(struct core *core, struct tenure *tenure, struct tenure **out)
{
    size_t count = 0;
    for (uint32_t offset = 0; offset < MAX(tenure->run->het_count, 1U); offset++) {
        struct run *run =
            tenure->run->het_count ? component_of(core, tenure->run, offset) : tenure->run;
        if (run && run->annex->tenure && !run->annex->tenure->is_leaving)
            out[count++] = run->annex->tenure;
    }
    return count;
}
