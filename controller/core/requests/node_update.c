/* node_update and cluster_shutdown. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/service.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"

/* For a health check, which runs as root on a node whose key makes no operator. */
static int check_rights(const struct request *request, const struct live_node *node,
                        struct error *error)
{
    const struct node_update *update = request->body;
    const struct sender *sender = &request->sender;
    if (is_admin(sender))
        return 0;
    if (sender->uid != 0 || !sender->host)
        return fail(error, ERROR_CODE_DENIED, "only root or SlurmUser may change a node");
    if (!sender->host->node || !text_equal(sender->host->name, node->declared->name) ||
        update->reboot || update->action == NODE_ACTION_DOWN ||
        update->action == NODE_ACTION_CANCEL_REBOOT)
        return fail(error, ERROR_CODE_DENIED,
                    "root on %s may only drain or resume that node; use a login host",
                    sender->host->name);
    return 0;
}

static bool is_in_service(const struct live_node *node)
{
    return !node_is_down(node) && !node_is_drained(node) && !node->memory->reboot;
}

static const char *name_of_caller(const struct request *request, struct arena *arena)
{
    if (request->sender.uid == 0)
        return "root";
    if (request->identity && request->identity->name)
        return request->identity->name;
    return arena_printf(arena, "%u", request->sender.uid);
}

int handle_node_update(struct core *core, const struct request *request, struct error *error)
{
    const struct node_update *update = request->body;
    SCOPED_BITMAP(ranks);
    if (!text_equal_nocase(update->nodes, "ALL")) {
        if (nodes_parse(core, update->nodes, ranks, error) < 0)
            return -1;
    } else if (core->node_count) {
        hwloc_bitmap_set_range(ranks, 0, (int)core->node_count - 1);
    }
    bool has_effect = update->action != NODE_ACTION_RESUME;
    FOR_EACH_BIT (rank, ranks) {
        const struct live_node *node = core->ranked_nodes[rank];
        if (check_rights(request, node, error) < 0 || service_check(core, node, update, error) < 0)
            return -1;
        has_effect |= !is_in_service(node);
    }
    if (!has_effect)
        return fail(error, ERROR_CODE_NODE_STATE,
                    "RESUME is for nodes that are down or drained, and none of %.200s is",
                    update->nodes);
    SCOPED_ARENA(arena);
    const char *user = name_of_caller(request, &arena);
    FOR_EACH_BIT (rank, ranks) {
        SCRATCH_SCOPE(core);
        service_apply(core, core->ranked_nodes[rank], update, user);
    }
    acknowledge(core, &request->asker);
    return 0;
}

/* The controller's own end is left to whoever drives the core. */
int handle_cluster_shutdown(struct core *core, const struct request *request, struct error *error)
{
    bool nodes_too = !((const struct cluster_shutdown *)request->body)->controller_only;
    note(core, "uid %u shuts down the controller%s", request->sender.uid,
         nodes_too ? " and the node daemons" : "");
    acknowledge(core, &request->asker);
    for (size_t i = 0; nodes_too && i < core->node_count; i++)
        command_node(core, &core->nodes[i], &node_shutdown_type,
                     &(struct node_shutdown){ .incarnation = core->nodes[i].memory->incarnation });
    return 0;
}
