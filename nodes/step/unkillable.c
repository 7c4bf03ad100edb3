#include "nodes/step/unkillable.h"

#include "broker/local/link.h"
#include "nodes/step/children.h"

/* A zombie is the culprit only if nothing else is: then one of its threads is stuck. */
static const struct process *find_survivor(const struct process_table *table, uint64_t killed_ticks)
{
    const struct process *found = NULL;
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].start_ticks <= killed_ticks && (!found || found->is_zombie))
            found = &table->items[i];
    return found;
}

static void on_wait(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, unkillable.wait);
    struct unkillable *unkillable = &supervisor->unkillable;
    SCOPED_PROCESS_TABLE(left);
    children_find(supervisor, unkillable->covers_helpers, &left);
    const struct process *survivor = find_survivor(&left, unkillable->killed_ticks);
    if (survivor) {
        unkillable->process = process_describe(survivor);
        unkillable_report(supervisor);
    } else if (unkillable->helpers_killed && !unkillable->covers_helpers) {
        unkillable_watch(supervisor, true);
    }
}

void unkillable_watch(struct supervisor *supervisor, bool helpers_too)
{
    struct unkillable *unkillable = &supervisor->unkillable;
    uint32_t seconds = supervisor->plan.containment.unkillable_seconds;
    unkillable->helpers_killed |= helpers_too;
    if (!seconds || unkillable->process || ev_is_active(&unkillable->wait))
        return;
    unkillable->killed_ticks = process_ticks_now();
    unkillable->covers_helpers = unkillable->helpers_killed;
    ev_timer_init(&unkillable->wait, on_wait, seconds, 0);
    ev_timer_start(supervisor->loop, &unkillable->wait);
}

void unkillable_report(struct supervisor *supervisor)
{
    struct supervisor_stuck stuck = { .job_id = supervisor->plan.job->id,
                                      .step_id = supervisor->plan.step->id,
                                      .process = supervisor->unkillable.process };
    if (supervisor->daemon && stuck.process)
        link_send(supervisor->daemon, &supervisor_stuck_type, &stuck);
}

void unkillable_forget(struct supervisor *supervisor)
{
    ev_timer_stop(supervisor->loop, &supervisor->unkillable.wait);
    free(supervisor->unkillable.process);
    supervisor->unkillable.process = NULL;
}
