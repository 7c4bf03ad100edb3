/* What a core with new settings takes over from the old one: the little that is in no record. */
#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/restoration.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/waiters.h"
#include "schemas/base/text.h"

static int check_nodes_stay(struct core *core, const struct settings *settings, struct error *error)
{
    SCOPED_BITMAP(staying);
    for (size_t i = 0; i < settings->node_count; i++) {
        const struct live_node *node = node_find(core, settings->nodes[i].name);
        if (node)
            hwloc_bitmap_set(staying, node->order);
    }
    for (size_t i = 0; i < core->node_count; i++) {
        const struct live_node *node = &core->nodes[i];
        if (node->shares && !hwloc_bitmap_isset(staying, node->order))
            return fail(error, ERROR_CODE_BUSY,
                        "node %s cannot be removed while job %u is on it; drain it and wait, or "
                        "set it DOWN",
                        node->declared->name, node->shares->allocation->run->id);
    }
    return 0;
}

static int check_unused(struct core *core, const char *partition, struct error *error)
{
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        if (text_equal(live->record->partition, partition))
            return fail(error, ERROR_CODE_PARTITION_IN_USE,
                        "reservation %s is in %s; delete that first", live->record->name,
                        partition);
    for (size_t i = 0; i < core->slot_count; i++) {
        SCRATCH_SCOPE(core);
        const struct run *run = core->slots[i].run;
        if (run && !run_has_ended(run) && text_list_has(run_load(core, run)->partition, partition))
            return fail(error, ERROR_CODE_PARTITION_IN_USE,
                        "job %u is in %s; move or cancel its jobs first", run->id, partition);
    }
    return 0;
}

int core_check_successor(struct core *core, const struct settings *settings,
                         const char *deleted_partition, struct error *error)
{
    if (deleted_partition && check_unused(core, deleted_partition, error) < 0)
        return -1;
    return check_nodes_stay(core, settings, error);
}

int core_check_partition_qos(struct core *core, const struct settings *settings,
                             struct error *error)
{
    for (size_t i = 0; i < settings->partition_count; i++) {
        const struct partition *partition = &settings->partitions[i];
        const struct live_partition *earlier = partition_find(core, partition->name);
        if (partition->qos && !qos_find(core, partition->qos) &&
            !(earlier && text_equal(earlier->declared->qos, partition->qos)))
            return fail(error, ERROR_CODE_QOS, "there is no QOS %s; add it first with sacctmgr",
                        partition->qos);
    }
    return 0;
}

bool core_is_sweeping(const struct core *core)
{
    return core->sweeps;
}

static void inherit_connection(struct live_node *node, struct live_node *old)
{
    node->registered = old->registered;
    node->registered_us = old->registered_us;
    node->commands = old->commands;
    node->lacks_hardware = old->lacks_hardware;
    node->vitals = old->vitals;
    node->last_busy = old->last_busy;
    node->daemon = old->daemon;
    old->daemon = NULL;
    for (size_t i = 0; i < old->stray_count; i++)
        APPEND(node->strays, node->stray_count, old->strays[i]);
}

/* The asker's rights were checked when it first came. */
static void ask_again(struct core *core, const struct waiter *waiter)
{
    const struct host host = { .name = waiter->host, .login = true };
    core_handle(core, core->now,
                &(struct request){ .type = waiter->type,
                                   .body = waiter->body,
                                   .sender = { .roles = ROLE_USER | ROLE_OPERATOR | ROLE_ADMIN,
                                               .uid = waiter->asker.uid,
                                               .host = waiter->host ? &host : NULL },
                                   .asker = waiter->asker });
}

/* Nodes take work throughout. They register again for their new settings, and to confirm once more
 * the ends that are not stored. */
void core_take_over(struct core *core, struct core *old, struct instant now)
{
    core->has_predecessor = true;
    jobs_restore_deferred(core);
    for (size_t i = 0; i < core->node_count; i++) {
        struct live_node *before = node_find(old, core->nodes[i].declared->name);
        if (before)
            inherit_connection(&core->nodes[i], before);
    }
    for (struct array *array = core->arrays; array; array = array->hh.next) {
        const struct array *before = array_find(old, array->id);
        array->forgotten_outcome = before ? before->forgotten_outcome : 0;
    }
    core_start(core, now);
    for (size_t i = 0; i < core->node_count; i++) {
        struct live_node *node = &core->nodes[i];
        const struct live_node *before = node_find(old, node->declared->name);
        if (!before)
            continue;
        node->responding = before->responding;
        node->heard_us = before->heard_us;
        node_refresh(core, node);
        node_recall(core, node);
    }
    for (const struct waiter *waiter = old->waiters_by_token; waiter; waiter = waiter->hh.next)
        ask_again(core, waiter);
}
