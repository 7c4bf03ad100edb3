/* node_query, settings_query and topology_query. */
#include "controller/core/cluster/hardware.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/reserved.h"
#include "controller/core/cluster/users.h"
#include "controller/core/gres/inventory.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/amounts.h"
#include "controller/core/membership/membership.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/timeline/plans.h"
#include "schemas/values/hostlist.h"

/* A daemon asks about nodes only for itself. */
static bool is_private(const struct sender *sender, enum privacy what)
{
    return (sender->roles & ROLE_USER) && (sender->hidden & what);
}

/* A caller whose groups are not known is shown what may be open to them. */
static bool is_shown(struct core *core, const struct request *request,
                     const struct partition *partition)
{
    const struct sender *sender = &request->sender;
    if (is_private(sender, PRIVATE_PARTITIONS))
        return false;
    if (((const struct node_query *)request->body)->hidden)
        return true;
    if (partition->hidden)
        return false;
    if (!partition->allow_groups || !(sender->roles & ROLE_USER) || sender->uid == 0)
        return true;
    const struct identity *identity =
        request->identity ? request->identity : user_find(core, sender->uid);
    return !identity || user_is_in_any(identity, NULL, partition->allow_groups);
}

static void describe_work(struct core *core, const struct live_node *live, struct node *node)
{
    const struct room *room = &core->rooms[live->rank];
    const struct room *empty = &core->empty_rooms[live->rank];
    node->used_cpus = (empty->cores - room->cores) * live->threads;
    node->used_memory = empty->memory - room->memory;
    reserved_describe(core, live, node);
    for (const struct share *share = live->shares; share; share = share->next)
        node->completing |= run_has_ended(share->allocation->run);
}

static struct node describe(struct core *core, const struct live_node *live)
{
    static const struct daemon_facts unknown;
    const struct node_declaration *declared = live->declared;
    const struct node_memory *memory = live->memory;
    const struct daemon_facts *daemon = live->daemon ? live->daemon : &unknown;
    bool is_lifted = memory->undeclared_down || memory->undeclared_drain;
    struct node node = {
        .name = declared->name,
        .hardware = &declared->hardware,
        .features = declared->features,
        .weight = declared->weight,
        .hostname = declared->hostname,
        .address = declared->address,
        .registered = memory->incarnation != 0,
        .responding = live->responding,
        .down = node_is_down(live),
        .drain = node_is_drained(live),
        .failing = memory->failing,
        .reboot = memory->reboot ? memory->reboot->stage : REBOOT_STAGE_NONE,
        .resume_time = memory->resume_time,
        .planned = node_is_planned(core, live),
        .comment = memory->comment,
        .extra = memory->extra,
        .reason = memory->reason || is_lifted ? memory->reason : declared->reason,
        .reason_user = memory->reason_user,
        .reason_time = memory->reason_time,
        .load = live->vitals.load,
        .free_memory = live->vitals.free_memory,
        .version = daemon->version,
        .boot_time = daemon->boot_time,
        .start_time = daemon->start_time,
        .last_busy = live->last_busy ? live->last_busy : daemon->start_time,
        .architecture = daemon->architecture,
        .system = daemon->system,
    };
    describe_work(core, live, &node);
    reservations_describe_node(core, live, &node);
    inventory_describe(core, live, &node);
    return node;
}

/* The orders of the nodes that are asked about. */
static int find_wanted(struct core *core, const struct node_query *query, hwloc_bitmap_t wanted,
                       struct error *error)
{
    struct hostlist list;
    if (hostlist_expand(query->nodes, &core->scratch, &list, error) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        const struct live_node *node = node_find(core, list.names[i]);
        if (node)
            hwloc_bitmap_set(wanted, node->order);
    }
    if (!query->nodes)
        hwloc_bitmap_fill(wanted);
    if (query->partitions_only)
        hwloc_bitmap_zero(wanted);
    return 0;
}

/* Returns about how many bytes that adds. */
static size_t add_partitions(struct core *core, const struct live_node *live, const bool *shown,
                             struct node *node)
{
    size_t count = 0, bytes = 0;
    for (size_t i = 0; i < core->partition_count; i++)
        count += hwloc_bitmap_isset(core->partitions[i].nodes, live->rank);
    const char **names = SCRATCH_NEW(core, const char *, count);
    for (size_t i = 0; i < core->partition_count; i++) {
        if (!shown[i] || !hwloc_bitmap_isset(core->partitions[i].nodes, live->rank))
            continue;
        names[node->partitions_count++] = core->partitions[i].declared->name;
        bytes += strlen(core->partitions[i].declared->name);
    }
    node->partitions = names;
    return bytes;
}

static size_t size_of(const struct node *node)
{
    const char *texts[] = { node->features, node->reason, node->comment, node->extra };
    size_t bytes = sizeof *node;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        bytes += texts[i] ? strlen(texts[i]) : 0;
    return bytes;
}

int handle_node_query(struct core *core, const struct request *request, struct error *error)
{
    const struct node_query *query = request->body;
    if (!query->partitions_only && is_private(&request->sender, PRIVATE_NODES))
        return fail(error, ERROR_CODE_DENIED, "PrivateData keeps the state of nodes for operators");
    SCOPED_BITMAP(wanted);
    if (find_wanted(core, query, wanted, error) < 0)
        return -1;
    struct partition *partitions = SCRATCH_NEW(core, struct partition, core->partition_count);
    struct node *nodes = SCRATCH_NEW(core, struct node, MIN(core->node_count, MAX_PAGE));
    struct node_page page = { .nodes = nodes,
                              .partitions = partitions,
                              .fed_display = federation_is_displayed(core),
                              .cluster = core->settings->cluster_name };
    bool *shown = SCRATCH_NEW(core, bool, core->partition_count);
    for (size_t i = 0; i < core->partition_count; i++) {
        shown[i] = is_shown(core, request, core->partitions[i].declared);
        if (!shown[i] || query->after)
            continue;
        partitions[page.partitions_count] = *core->partitions[i].declared;
        partitions[page.partitions_count].tres = partition_tres(core, &core->partitions[i]);
        hardware_add_up(core, &core->partitions[i], &partitions[page.partitions_count]);
        billing_add_up(core, &partitions[page.partitions_count++]);
    }
    size_t bytes = 0;
    for (uint64_t order = query->after; order < core->node_count && !page.next; order++) {
        if (!hwloc_bitmap_isset(wanted, (unsigned)order))
            continue;
        if (page.nodes_count == MAX_PAGE || bytes > PAGE_BYTES) {
            page.next = order;
            continue;
        }
        struct node *node = &nodes[page.nodes_count++];
        *node = describe(core, &core->nodes[order]);
        bytes += add_partitions(core, &core->nodes[order], shown, node);
        bytes += size_of(node);
    }
    answer(core, &request->asker, &node_page_type, &page);
    return 0;
}

int handle_settings_query(struct core *core, const struct request *request, struct error *error)
{
    struct settings_list list = { 0 };
    settings_describe(core->settings, &core->scratch, &list);
    struct setting *lines = SCRATCH_NEW(core, struct setting, list.settings_count + 1);
    list.settings = memcpy(lines, list.settings, list.settings_count * sizeof *lines);
    uint32_t next_id = MAX(core->counters.next_job_id, core->settings->first_job_id);
    lines[list.settings_count++] =
        (struct setting){ .name = "NEXT_JOB_ID",
                          .value = arena_printf(&core->scratch, "%u", next_id) };
    answer(core, &request->asker, &settings_list_type, &list);
    return 0;
}

int handle_topology_query(struct core *core, const struct request *request, struct error *error)
{
    const struct placing_settings *placing = &core->settings->placing;
    answer(core, &request->asker, &topology_list_type,
           &(struct topology_list){ .switches = placing->switches,
                                    .switches_count = placing->switch_count });
    return 0;
}
