#include "controller/core/cluster/health.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/service.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "schemas/base/text.h"

enum { LONGEST_HEARTBEAT_MS = 10000, HEARTBEATS_MISSED = 3 };

/* What ReturnToService brings back. */
enum { RETURN_IF_IT_WAS_SILENT = 1, RETURN_ALWAYS = 2 };

static const char not_responding[] = "Not responding";
static const char rebooted[] = "Node unexpectedly rebooted";
static const char revoked[] = "Key revoked";

/* A node counts as not responding well before it counts as down. */
uint32_t heartbeat_ms(const struct settings *settings)
{
    uint64_t period = (uint64_t)settings->slurmd_timeout * 1000 / HEARTBEATS_MISSED / 2;
    return period && period < LONGEST_HEARTBEAT_MS ? (uint32_t)period : LONGEST_HEARTBEAT_MS;
}

static int64_t patience_us(const struct core *core)
{
    return (int64_t)heartbeat_ms(core->settings) * 1000 * HEARTBEATS_MISSED;
}

const char *node_state_label(const struct core *core, const struct live_node *node)
{
    const struct room *room = &core->rooms[node->rank];
    const char *state = !room->jobs ? "IDLE" : room->cores ? "MIXED" : "ALLOCATED";
    if (node_is_down(node))
        state = "DOWN";
    else if (!node->responding)
        state = "NOT_RESPONDING";
    else if (node->memory->failing)
        state = room->jobs ? "FAILING" : "FAIL";
    else if (node_is_drained(node))
        state = room->jobs ? "DRAINING" : "DRAINED";
    return state;
}

void node_announce(struct core *core, const struct live_node *node)
{
    announce(core, (struct event){ .topic = TOPIC_NODE,
                                   .state = node_state_label(core, node),
                                   .name = node->declared->name,
                                   .detail = node->memory->reason });
}

void node_changed(struct core *core, struct live_node *node)
{
    node_refresh(core, node);
    node_announce(core, node);
}

/* Returns whether a job was running there. */
static bool lose_work(struct core *core, struct live_node *node)
{
    bool had_jobs = false;
    node->registered = false;
    while (node->shares) {
        SCRATCH_SCOPE(core);
        had_jobs |= !run_has_ended(node->shares->allocation->run);
        run_lose_share(core, node->shares, node->declared->name);
    }
    return had_jobs;
}

void node_recall(struct core *core, struct live_node *node)
{
    node->must_register = true;
    command_node(core, node, &node_recall_type,
                 &(struct node_recall){ .incarnation = node->memory->incarnation });
}

/* When it registers, it is told to stop what it holds. */
void node_evict(struct core *core, struct live_node *node)
{
    if (!node->shares)
        return;
    node_recall(core, node);
    lose_work(core, node);
}

static void mark_down(struct core *core, struct node_memory *memory, const char *reason)
{
    note(core, "node %s is down: %s", memory->name, reason);
    memory->down = true;
    if (memory->drain)
        return; /* the admin's reason says more */
    memory->reason = reason;
    memory->reason_user = core->settings->slurm_user ? core->settings->slurm_user : "root";
    memory->reason_time = wall_time(core);
}

static void check_silence(struct core *core, struct timer *timer)
{
    struct live_node *node = CONTAINER_OF(timer, struct live_node, silence);
    int64_t doubtful_at = node->heard_us + patience_us(core);
    int64_t down_at = node->heard_us + SECONDS(core->settings->slurmd_timeout);
    if (core->now.monotonic_us < doubtful_at) {
        timer_set(&core->timeouts, timer, doubtful_at, check_silence);
        return;
    }
    if (node->responding) {
        note(core, "node %s is not responding", node->declared->name);
        node->responding = false;
        node_changed(core, node);
    }
    if (!core->settings->slurmd_timeout)
        return;
    if (core->now.monotonic_us < down_at) {
        timer_set(&core->timeouts, timer, down_at, check_silence);
        return;
    }
    lose_work(core, node);
    if (node_is_down(node))
        return;
    struct node_memory memory = *node->memory;
    mark_down(core, &memory, not_responding);
    node_store(core, node, &memory);
    node_changed(core, node);
}

void node_revoke(struct core *core, struct live_node *node)
{
    lose_work(core, node);
    node->responding = false;
    struct node_memory memory = *node->memory;
    if (!memory.set_down)
        mark_down(core, &memory, revoked);
    node_store(core, node, &memory);
    node_changed(core, node);
}

static void listen_for(struct core *core, struct live_node *node)
{
    node->heard_us = core->now.monotonic_us;
    if (!core->is_simulated && (!node->responding || !node->silence.item.place))
        timer_set(&core->timeouts, &node->silence, node->heard_us + patience_us(core),
                  check_silence);
}

void node_expect(struct core *core, struct live_node *node)
{
    if (!node->responding)
        listen_for(core, node);
}

void health_start(struct core *core)
{
    for (size_t i = 0; i < core->node_count; i++) {
        struct live_node *node = &core->nodes[i];
        service_start(core, node);
        listen_for(core, node);
        node->responding =
            node->memory->incarnation && (!node->memory->down || node->memory->set_down);
        node_refresh(core, node);
    }
}

void node_heard(struct core *core, struct live_node *node)
{
    listen_for(core, node);
    if (node->responding)
        return;
    node->responding = true;
    node_changed(core, node);
}

static bool may_return(const struct core *core, const struct node_memory *memory, bool is_new)
{
    /* A node that is only late for its first start has not failed. */
    bool was_silent = memory->drain || text_equal(memory->reason, not_responding);
    uint32_t policy = core->settings->return_to_service;
    return policy == RETURN_ALWAYS || text_equal(memory->reason, revoked) ||
           (was_silent && (policy == RETURN_IF_IT_WAS_SILENT || is_new));
}

void node_returned(struct core *core, struct live_node *node, uint64_t incarnation)
{
    struct node_memory memory = *node->memory;
    bool has_changed = memory.incarnation != incarnation;
    /* What an admin has set down comes back only by a reboot, and then by the boldest policy. */
    bool is_left_down =
        memory.set_down && (!has_changed || core->settings->return_to_service != RETURN_ALWAYS);
    if (memory.down && !is_left_down && may_return(core, &memory, !memory.incarnation)) {
        note(core, "node %s is back in service", memory.name);
        has_changed = true;
        memory.down = memory.set_down = false;
        if (!memory.drain) {
            memory.reason = memory.reason_user = NULL;
            memory.reason_time = 0;
        }
    }
    if (memory.incarnation != incarnation) {
        if (lose_work(core, node) && core->settings->return_to_service != RETURN_ALWAYS)
            mark_down(core, &memory, rebooted);
        service_note_boot(core, node, &memory);
        memory.incarnation = incarnation;
        memory.since_serial = core->next_serial;
    }
    if (has_changed)
        node_store(core, node, &memory);
    if (!node->registered)
        node->registered_us = core->now.monotonic_us;
    node->registered = true;
    node->must_register = false;
    node->commands = 0;
    if (has_changed && node->responding)
        node_changed(core, node);
    node_heard(core, node);
    node_refresh(core, node);
}
