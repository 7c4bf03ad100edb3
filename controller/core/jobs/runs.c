#include "controller/core/jobs/runs.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/burdens.h"
#include "controller/core/diagnostics.h"
#include "controller/core/events/triggers.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/limits/charges.h"
#include "controller/core/output.h"
#include "controller/core/preempt/preempt.h"
#include "controller/core/priority/factors.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/steps/steps.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/waiters.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/workflow.h"
#include "schemas/values/job_name.h"
#include "schemas/wire/wire.h"

#include <assert.h>

const struct annex blank_annex;

struct annex *run_annex(struct run *run)
{
    if (run->annex == &blank_annex)
        run->annex = xcalloc(1, sizeof *run->annex);
    return (struct annex *)run->annex;
}

struct run *run_by_id(struct core *core, uint32_t id)
{
    struct index_entry *entry = index_next(&core->runs_by_id, id, NULL);
    return entry ? CONTAINER_OF(entry, struct run, by_id) : NULL;
}

size_t runs_after(const struct core *core, uint64_t serial)
{
    size_t low = 0, high = core->slot_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (core->slots[middle].serial <= serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct run_slot *slot_find(struct core *core, uint64_t serial)
{
    if (!core->slot_count || core->slots[core->slot_count - 1].serial < serial)
        return NULL; /* as for each row of a restart */
    size_t after = runs_after(core, serial);
    return after && core->slots[after - 1].serial == serial ? &core->slots[after - 1] : NULL;
}

struct run *run_by_serial(struct core *core, uint64_t serial)
{
    const struct run_slot *slot = slot_find(core, serial);
    return slot ? slot->run : NULL;
}

/* Only while a core is restored can a serial be other than the highest. */
static struct run_slot *occupy_slot(struct core *core, uint64_t serial)
{
    size_t count = core->slot_count;
    size_t place =
        count && core->slots[count - 1].serial >= serial ? runs_after(core, serial) : count;
    if (place && core->slots[place - 1].serial == serial) {
        core->vacant_slots--;
        return &core->slots[place - 1];
    }
    APPEND(core->slots, core->slot_count, (struct run_slot){ 0 });
    memmove(&core->slots[place + 1], &core->slots[place], (count - place) * sizeof *core->slots);
    core->slots[place] = (struct run_slot){ .serial = serial };
    return &core->slots[place];
}

void slot_defer(struct core *core, const struct job *job)
{
    occupy_slot(core, job->serial)->deferred = wire_clone(&job_type, job);
    core->deferred_runs++;
}

struct job *slot_take_deferred(struct core *core, struct run_slot *slot)
{
    struct job *job = slot->deferred;
    slot->deferred = NULL;
    core->deferred_runs--;
    core->vacant_slots++;
    return job;
}

uint32_t take_job_id(struct core *core)
{
    uint32_t first = MAX(core->settings->first_job_id, 1), last = core->settings->max_job_id;
    uint32_t id = core->counters.next_job_id, prefix = job_id_prefix(core);
    if (prefix)
        last = MIN(last, (1U << LOCAL_ID_BITS) - 1);
    for (uint64_t tried = first; tried <= last; tried++, id++) {
        if (id < first || id > last)
            id = first;
        if (run_by_id(core, prefix | id) || array_find(core, prefix | id))
            continue;
        core->counters.next_job_id = id + 1;
        store(core, TABLE_COUNTERS, 0, &core->counters);
        return prefix | id;
    }
    return 0;
}

/* The earlier run is still needed if some node has yet to confirm its end. */
static void supersede(struct core *core, struct run *earlier, struct run *run)
{
    index_remove(&core->runs_by_id, &earlier->by_id);
    earlier->superseded = true;
    array_leave(core, earlier);
    run->follows_run = earlier->allocation || earlier->follows_run;
    if (!earlier->allocation)
        run_forget(core, earlier);
}

static void take_state(struct run *run, const struct job *job)
{
    run->state = (uint8_t)job->state;
    run->is_copy = job->is_copy;
    run->is_away = job_is_away(job);
    run->is_settled = run_has_ended(run) && !job->completing && !run->is_away;
}

struct run *run_new(struct core *core, const struct job *job)
{
    struct run *run = xmalloc(sizeof *run);
    *run = (struct run){
        .serial = job->serial, .id = job->id, .uid = job->uid, .annex = &blank_annex
    };
    take_state(run, job);
    accounts_attach(core, run, job);
    if (job->spec->mcs_label)
        run_annex(run)->label = xstrdup(job->spec->mcs_label);
    run->keeps_to_label = job->spec->mcs_exclusive;
    run->het_offset = (uint8_t)job->het_offset;
    run->het_count = (uint8_t)job->het_count;
    occupy_slot(core, run->serial)->run = run;
    struct run *other = run_by_id(core, run->id);
    if (other && other->serial > run->serial) { /* this one was deferred, and is completing */
        run->superseded = other->follows_run = true;
        run_reconsider(core, other);
        return run;
    }
    array_update(core, run, job);
    if (other)
        supersede(core, other, run);
    index_add(&core->runs_by_id, &run->by_id, run->id);
    return run;
}

struct job *run_load(struct core *core, const struct run *run)
{
    struct job *job = SCRATCH_NEW(core, struct job, 1);
    struct error error;
    int decoded = wire_decode_own(&job_type, bytes_of(run->record, run->record_size),
                                  &core->scratch, job, &error);
    assert(decoded == 0);
    /* They point into the record, which the next store replaces. */
    job->script_hash = arena_bytes(&core->scratch, job->script_hash);
    job->command_hash = arena_bytes(&core->scratch, job->command_hash);
    return job;
}

struct job_spec *job_edit_spec(struct core *core, struct job *job)
{
    struct job_spec *spec = SCRATCH_NEW(core, struct job_spec, 1);
    *spec = *job->spec;
    job->spec = spec;
    return spec;
}

uint64_t job_first_serial(const struct job *job)
{
    return job->first_serial ? job->first_serial : job->serial;
}

void run_take_times(struct run *run, const struct job *job)
{
    run->time_limit = job->spec->time_limit;
    run->time_min = job->time_waived ? 0 : job->spec->time_min;
}

static void count_as(struct core *core, struct run *run, uint32_t jobs)
{
    burden_change(core, run->uid, BURDEN_JOBS, (int64_t)jobs - run->job_count);
    core->job_count = core->job_count - run->job_count + jobs;
    run->job_count = jobs;
}

static void derive(struct core *core, struct run *run, const struct job *job)
{
    queue_remove(core, run);
    take_state(run, job);
    accounts_attach(core, run, job);
    run->site_stage = job->state == JOB_STATE_PENDING ? SITE_STAGE_NONE : job->site_stage;
    run_take_times(run, job);
    tenants_derive(run, job);
    count_as(core, run, run_has_ended(run) ? 0 : array_task_count(job));
    if (!run->superseded)
        array_update(core, run, job);
    workflow_derive(core, run, job);
    charges_update(core, run, job);
    priority_follow(core, run, job);
    if (job->state == JOB_STATE_PENDING)
        queue_add(core, run, job);
    preempt_derive(core, run, job);
    deadlines_set(core, run, job);
    siblings_derive(core, run, job);
}

struct bytes job_encode(struct core *core, const struct job *job)
{
    core->encoding.size = 0;
    wire_encode(&job_type, job, &core->encoding);
    return buffer_bytes(&core->encoding);
}

void run_remember_encoded(struct core *core, struct run *run, const struct job *job,
                          struct bytes encoded)
{
    diagnostics_follow(core, run, job);
    free(run->record);
    run->record = memcpy(xmalloc(encoded.size), encoded.data, encoded.size);
    burden_resize_run(core, run, (uint32_t)encoded.size);
    derive(core, run, job);
}

void run_remember(struct core *core, struct run *run, const struct job *job)
{
    run_remember_encoded(core, run, job, job_encode(core, job));
}

void run_store(struct core *core, struct run *run, const struct job *job)
{
    enum job_state earlier_state = run->state;
    bool was_settled = run->is_settled;
    struct bytes encoded = job_encode(core, job);
    if (core->effects.put_encoded)
        core->effects.put_encoded(core->effects.context, TABLE_JOBS, run->serial, encoded);
    else
        store(core, TABLE_JOBS, run->serial, job);
    run_remember_encoded(core, run, job, encoded);
    siblings_notice(core, run, job);
    workflow_notice(core, run, job, earlier_state, was_settled);
    triggers_follow_job(core, job);
}

void run_reconsider(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    derive(core, run, run_load(core, run));
}

void run_forget(struct core *core, struct run *run)
{
    queue_remove(core, run);
    priority_follow(core, run, NULL);
    deadlines_clear(core, run);
    preempt_forget(core, run);
    workflow_forget(core, run);
    siblings_forget(core, run);
    charges_drop(core, run);
    if (run->annex->waiters)
        waiters_drop(core, &run_annex(run)->waiters);
    array_forget(core, run);
    if (run->allocation) {
        steps_discard(core, run->allocation);
        allocation_destroy(core, &run->allocation);
    }
    if (!run->superseded)
        index_remove(&core->runs_by_id, &run->by_id);
    count_as(core, run, 0);
    burden_resize_run(core, run, 0);
    core->slots[runs_after(core, run->serial) - 1].run = NULL;
    core->vacant_slots++;
    core->must_schedule = true; /* an array may have been waiting for an id */
    accounts_attach(core, run, NULL);
    free(run->annex->label);
    free(run->annex->reservations);
    if (run->annex != &blank_annex)
        free(run_annex(run));
    free(run->record);
    free(run);
}

struct job *run_show(struct core *core, const struct run *run)
{
    struct job *job = run_load(core, run);
    job->script_hash = job->command_hash = (struct bytes){ 0 };
    job->priority = priority_of_run(core, run, job);
    job->accrue_time = job_accrue_time(core, run, job);
    dependencies_show(core, run, job);
    preempt_show(core, run, job);
    siblings_show(core, run, job);
    if (run->site_stage == SITE_STAGE_NODE_PROLOGS)
        job->reason = JOB_REASON_PROLOG;
    if (job->state != JOB_STATE_PENDING)
        return job;
    job->reason = queue_reason(core, run);
    if (job->hold_reason)
        job->reason = job->hold_reason;
    else if (run->tickets && components_obstacle(core, run))
        job->reason = components_obstacle(core, run);
    if (job->spec->begin > wall_time(core))
        job->start_time = job->spec->begin;
    tenants_show(core, job);
    plans_show(core, run, job);
    return job;
}

bool run_has_ended(const struct run *run)
{
    return job_state_has_ended(run->state);
}

bool run_is_over(const struct run *run)
{
    return run_has_ended(run) && !run->allocation && !run->is_away;
}

void runs_tidy(struct core *core)
{
    if (core->vacant_slots <= core->slot_count / 2)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < core->slot_count; i++)
        if (core->slots[i].run || core->slots[i].deferred)
            core->slots[kept++] = core->slots[i];
    core->slot_count = kept;
    core->vacant_slots = 0;
}

void runs_release(struct core *core)
{
    for (size_t i = core->slot_count; i-- > 0;) {
        free(core->slots[i].deferred);
        if (core->slots[i].run)
            run_forget(core, core->slots[i].run);
    }
    free(core->slots);
    buffer_release(&core->encoding);
}
