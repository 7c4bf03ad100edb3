#include "controller/core/events/triggers.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/timeline/profile.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

enum condition { IS_DOWN = 1, IS_FAILING = 2, IS_DRAINING = 4, IS_DRAINED = 8, IS_IDLE = 16 };

static void review(struct core *core, struct timer *timer);

static void review_at(struct core *core, struct live_trigger *trigger, int64_t time)
{
    if (!trigger->timer.item.place || SECONDS(time) < trigger->timer.at_us)
        timer_set(&core->calendar, &trigger->timer, SECONDS(time), review);
}

/* What one request or one round brings is gathered into one firing. */
static void review_soon(struct core *core, struct live_trigger *trigger)
{
    review_at(core, trigger, wall_time(core));
}

static struct live_trigger **list_of_job(struct core *core, uint32_t id)
{
    return &core->triggers->of_jobs[id % TRIGGER_BUCKETS];
}

static struct live_trigger *find(struct core *core, uint64_t serial)
{
    struct live_trigger *trigger;
    HASH_FIND(hh, core->triggers->by_serial, &serial, sizeof serial, trigger);
    return trigger;
}

static struct live_trigger *remember(struct core *core, const struct trigger *record)
{
    struct live_trigger *trigger = xmalloc(sizeof *trigger);
    *trigger = (struct live_trigger){ .record = wire_clone(&trigger_type, record),
                                      .tripped = bitmap_new() };
    HASH_ADD_KEYPTR(hh, core->triggers->by_serial, &trigger->record->serial, sizeof record->serial,
                    trigger);
    if (record->due_time)
        return trigger;
    trigger->list = record->job_id ? list_of_job(core, record->job_id) : &core->triggers->general;
    DL_APPEND(*trigger->list, trigger);
    if (record->nodes) {
        trigger->nodes = bitmap_new();
        nodes_parse_known(core, record->nodes, trigger->nodes);
    }
    return trigger;
}

static void forget(struct core *core, struct live_trigger *trigger)
{
    HASH_DELETE(hh, core->triggers->by_serial, trigger);
    if (trigger->list)
        DL_DELETE(*trigger->list, trigger);
    timer_cancel(&core->calendar, &trigger->timer);
    bitmap_destroy(&trigger->nodes);
    bitmap_destroy(&trigger->tripped);
    free(trigger->record);
    free(trigger);
}

static struct live_trigger *add(struct core *core, struct trigger *record)
{
    record->serial = take_serial(core);
    store(core, TABLE_TRIGGERS, record->serial, record);
    return remember(core, record);
}

void trigger_add(struct core *core, struct trigger *record)
{
    review_soon(core, add(core, record));
}

void trigger_remove(struct core *core, struct live_trigger *trigger)
{
    core->effects.erase(core->effects.context, TABLE_TRIGGERS, trigger->record->serial);
    forget(core, trigger);
}

/* Firing. */

static void review_firing(struct core *core, struct live_trigger *firing)
{
    struct trigger *record = firing->record;
    if (record->due_time > wall_time(core)) {
        review_at(core, firing, record->due_time);
        return;
    }
    record->has_begun = true;
    store(core, TABLE_TRIGGERS, record->serial, record);
    core->effects.run_trigger(core->effects.context, record);
}

static const char *argument_of(struct core *core, const struct live_trigger *trigger)
{
    if (trigger->record->job_id)
        return arena_printf(&core->scratch, "%u", trigger->record->job_id);
    return hwloc_bitmap_iszero(trigger->tripped) ? NULL : nodes_fold(core, trigger->tripped);
}

/* A permanent trigger has one firing in a second at most, since its program may trip it again. */
static int64_t claim_due_time(struct core *core, struct live_trigger *trigger, int64_t due_time)
{
    if (due_time > trigger->last_due_time)
        return due_time;
    struct live_trigger *last = find(core, trigger->last_firing);
    if (!last || last->record->has_begun)
        return trigger->last_due_time + 1;
    if (!last->record->job_id)
        nodes_parse_known(core, last->record->argument, trigger->tripped);
    trigger_remove(core, last);
    return trigger->last_due_time;
}

/* Returns whether the trigger is still there. */
static bool fire(struct core *core, struct live_trigger *trigger, int64_t delay)
{
    struct trigger firing = *trigger->record;
    bool stays = firing.permanent;
    firing.due_time = claim_due_time(core, trigger, wall_time(core) + MAX(delay, 0));
    firing.argument = argument_of(core, trigger);
    hwloc_bitmap_zero(trigger->tripped);
    trigger->has_tripped = false;
    if (stays && HASH_COUNT(core->triggers->by_serial) >= MAX_TRIGGERS) {
        note(core, "trigger %u does not fire: %d triggers and programs are waiting", firing.id,
             MAX_TRIGGERS);
        return true;
    }
    review_firing(core, add(core, &firing));
    trigger->last_firing = firing.serial;
    trigger->last_due_time = firing.due_time;
    if (!stays)
        trigger_remove(core, trigger);
    return stays;
}

static void note_fired_for(struct core *core, struct live_trigger *trigger, int64_t time)
{
    trigger->record->fired_time = time;
    store(core, TABLE_TRIGGERS, trigger->record->serial, trigger->record);
}

void core_trigger_ended(struct core *core, struct instant now, uint64_t serial)
{
    struct live_trigger *firing = find(core, serial);
    core->now = now;
    if (firing)
        trigger_remove(core, firing);
}

void triggers_trip(struct core *core, uint32_t kinds)
{
    SCRATCH_SCOPE(core);
    struct live_trigger *trigger, *next;
    DL_FOREACH_SAFE (core->triggers->general, trigger, next)
        if (trigger->record->kinds & kinds)
            fire(core, trigger, trigger->record->offset);
}

/* Jobs. */

static void review_of_job(struct core *core, struct live_trigger *trigger)
{
    const struct trigger *record = trigger->record;
    if (trigger->has_tripped && !fire(core, trigger, record->offset))
        return;
    const struct run *run = run_by_id(core, record->job_id);
    const struct job *job = run ? run_load(core, run) : NULL;
    bool has_limit = job && job->end_time &&
                     (job->state == JOB_STATE_RUNNING || job->state == JOB_STATE_TIMEOUT);
    if (record->kinds & TRIGGER_ON(TIME) && has_limit && record->fired_time != job->start_time) {
        int64_t time = job->end_time + MIN(record->offset, 0);
        if (time > wall_time(core)) {
            review_at(core, trigger, time);
        } else {
            note_fired_for(core, trigger, job->start_time);
            if (!fire(core, trigger, record->offset))
                return;
        }
    }
    const struct array *array = array_find(core, record->job_id);
    if (array ? array->unfinished : run && !run_is_over(run))
        return;
    if (!(record->kinds & TRIGGER_ON(FINI)) || fire(core, trigger, record->offset))
        trigger_remove(core, trigger);
}

static void wake_those_of(struct core *core, uint32_t job_id, uint32_t tripped_kinds)
{
    for (struct live_trigger *each = *list_of_job(core, job_id); each; each = each->next) {
        if (each->record->job_id != job_id)
            continue;
        each->has_tripped |= each->record->kinds & tripped_kinds;
        review_soon(core, each);
    }
}

void triggers_follow_job(struct core *core, const struct job *job)
{
    wake_those_of(core, job->id, 0);
    if (job->array_job_id)
        wake_those_of(core, job->array_job_id, 0);
}

void triggers_job_lost_node(struct core *core, const struct run *run)
{
    wake_those_of(core, run->id, TRIGGER_ON(DOWN));
}

/* A job that goes on without a node no longer holds it when it returns. */
static void trip_those_that_lost(struct core *core, const struct live_node *node)
{
    for (struct live_trigger *each = core->triggers->by_serial; each; each = each->hh.next) {
        SCRATCH_SCOPE(core);
        bool waits = each->list && each->record->kinds & TRIGGER_ON(UP);
        const struct run *run = waits ? run_by_id(core, each->record->job_id) : NULL;
        if (run && text_equal(run_load(core, run)->failed_node, node->declared->name))
            wake_those_of(core, run->id, TRIGGER_ON(UP));
    }
}

/* Nodes. */

static unsigned conditions_of(const struct live_node *node)
{
    unsigned conditions = node_is_down(node) ? IS_DOWN : 0;
    if (node->memory->failing)
        return conditions | IS_FAILING;
    if (node_is_drained(node))
        return conditions | IS_DRAINING | (node->shares ? 0 : IS_DRAINED);
    return conditions || node->shares || !node->responding || !node->daemon ? conditions : IS_IDLE;
}

static bool watches(const struct live_trigger *trigger, const struct live_node *node)
{
    return !trigger->nodes || hwloc_bitmap_isset(trigger->nodes, node->rank);
}

/* Each spell of idleness counts once: when it reaches the offset. */
static void review_idleness(struct core *core, struct live_trigger *trigger)
{
    int64_t next = NEVER;
    bool has_found = false;
    for (const struct live_node *node = core->nodes; node < core->nodes + core->node_count;
         node++) {
        if (!(node->conditions & IS_IDLE) || !node->daemon || !watches(trigger, node))
            continue;
        int64_t since = node->last_busy ? node->last_busy : node->daemon->start_time;
        int64_t time = since + MAX(trigger->record->offset, 0);
        /* Its second must be over, or a spell that reaches the offset later in it would be lost. */
        if (time >= wall_time(core)) {
            next = MIN(next, time + 1);
        } else if (time >= trigger->record->fired_time) {
            hwloc_bitmap_set(trigger->tripped, node->rank);
            has_found = true;
        }
    }
    if (next != NEVER)
        review_at(core, trigger, next);
    if (!has_found)
        return;
    note_fired_for(core, trigger, wall_time(core));
    fire(core, trigger, 0);
}

static uint32_t kinds_of(unsigned gained, unsigned lost, enum condition drained)
{
    return (gained & IS_DOWN ? TRIGGER_ON(DOWN) : 0) | (lost & IS_DOWN ? TRIGGER_ON(UP) : 0) |
           (gained & IS_FAILING ? TRIGGER_ON(FAIL) : 0) |
           (gained & drained ? TRIGGER_ON(DRAINED) : 0);
}

void triggers_follow_node(struct core *core, struct live_node *node)
{
    if (!core->triggers || !core->triggers->have_started)
        return;
    unsigned now = conditions_of(node);
    unsigned gained = now & ~node->conditions, lost = node->conditions & ~now;
    node->conditions = (uint8_t)now;
    if (!gained && !(lost & IS_DOWN))
        return;
    uint32_t kinds = kinds_of(gained, lost, IS_DRAINED);
    for (struct live_trigger *each = core->triggers->general; each; each = each->next) {
        if (!watches(each, node))
            continue;
        if (each->record->kinds & kinds) {
            hwloc_bitmap_set(each->tripped, node->rank);
            review_soon(core, each);
        } else if (each->record->kinds & TRIGGER_ON(IDLE) && gained & IS_IDLE) {
            review_at(core, each, wall_time(core) + 1);
        }
    }
    /* No node is drained while a job is on it, so the job hears when the drain begins. */
    kinds = kinds_of(gained & ~IS_DOWN, 0, IS_DRAINING);
    for (const struct share *share = node->shares; kinds && share; share = share->next)
        wake_those_of(core, share->allocation->run->id, kinds);
    if (lost & IS_DOWN)
        trip_those_that_lost(core, node);
}

static void review(struct core *core, struct timer *timer)
{
    struct live_trigger *trigger = CONTAINER_OF(timer, struct live_trigger, timer);
    const struct trigger *record = trigger->record;
    if (record->due_time)
        review_firing(core, trigger);
    else if (record->job_id)
        review_of_job(core, trigger);
    else if ((hwloc_bitmap_iszero(trigger->tripped) || fire(core, trigger, record->offset)) &&
             record->kinds & TRIGGER_ON(IDLE))
        review_idleness(core, trigger);
}

void triggers_init(struct core *core)
{
    core->triggers = xcalloc(1, sizeof *core->triggers);
}

void trigger_restore(struct core *core, const struct trigger *record)
{
    remember(core, record);
}

void triggers_start(struct core *core)
{
    for (size_t i = 0; i < core->node_count; i++)
        core->nodes[i].conditions = (uint8_t)conditions_of(&core->nodes[i]);
    for (struct live_trigger *each = core->triggers->by_serial; each; each = each->hh.next)
        review_soon(core, each);
    core->triggers->have_started = true;
}

void triggers_release(struct core *core)
{
    while (core->triggers->by_serial)
        forget(core, core->triggers->by_serial);
    free(core->triggers);
    core->triggers = NULL;
}
