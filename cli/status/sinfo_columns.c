/* The columns of sinfo. */
#include "cli/status/json.h"
#include "cli/status/node_groups.h"
#include "cli/status/node_state.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>

#define FORMULA(name) DEFINE_FORMULA(name, struct node_group, NULL)
#define NODE(member) FIELD_OF(node_group, node, node, member)
#define PARTITION(member) FIELD_OF(node_group, partition, partition, member)

FORMULA(cluster_name)
{
    return text_cell(row->cluster);
}

static const struct hardware *hardware_of(const struct node *node)
{
    static const struct hardware none;
    return node->hardware ? node->hardware : &none;
}

struct spread {
    int64_t least, most;
};

/* Defines NAME_spread, the range that an expression in `node` covers over a group. */
#define SPREAD(name, expression)                                       \
    static struct spread name##_spread(const struct node_group *group) \
    {                                                                  \
        struct spread spread = { 0 };                                  \
        for (size_t i = 0; i < group->count; i++) {                    \
            const struct node *node = group->members[i];               \
            widen(&spread, (int64_t)(expression), i == 0);             \
        }                                                              \
        return spread;                                                 \
    }

static void widen(struct spread *spread, int64_t value, bool is_first)
{
    if (is_first || value < spread->least)
        spread->least = value;
    if (is_first || value > spread->most)
        spread->most = value;
}

/* Adds 4, or 4+ if some have more. */
static struct cell least_cell(struct spread spread, struct buffer *scratch)
{
    buffer_printf(scratch, "%" PRId64 "%s", spread.least, spread.most > spread.least ? "+" : "");
    return spelled_cell(spread.least, buffer_text(scratch));
}

#define LEAST(name, expression)                         \
    SPREAD(name, expression)                            \
    FORMULA(name)                                       \
    {                                                   \
        return least_cell(name##_spread(row), scratch); \
    }

LEAST(cpus, hardware_of(node)->cpus)
LEAST(sockets, hardware_of(node)->sockets)
LEAST(cores, hardware_of(node)->cores_per_socket)
LEAST(threads, hardware_of(node)->threads_per_core)
LEAST(memory, hardware_of(node)->memory)
LEAST(disk, hardware_of(node)->tmp_disk)
LEAST(weight, node->weight)
SPREAD(load, node->load)
SPREAD(free_memory, node->free_memory)

FORMULA(shape)
{
    int64_t count = sockets.get(row, scratch).number;
    buffer_add_char(scratch, ':');
    count *= cores.get(row, scratch).number;
    buffer_add_char(scratch, ':');
    count *= threads.get(row, scratch).number;
    return spelled_cell(count, buffer_text(scratch));
}

/* Load and free memory come with a node's first heartbeat. */
static bool is_unmeasured(const struct node_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->members[i]->free_memory)
            return false;
    return group->count > 0;
}

FORMULA(load)
{
    if (is_unmeasured(row))
        return (struct cell){ 0 };
    struct spread spread = load_spread(row);
    buffer_printf(scratch, "%.2f", (double)spread.least / 100);
    if (spread.most > spread.least)
        buffer_printf(scratch, "-%.2f", (double)spread.most / 100);
    return spelled_cell(spread.least, buffer_text(scratch));
}

FORMULA(free_memory)
{
    if (is_unmeasured(row))
        return (struct cell){ 0 };
    struct spread spread = free_memory_spread(row);
    buffer_printf(scratch, "%" PRId64, spread.least);
    if (spread.most > spread.least)
        buffer_printf(scratch, "-%" PRId64, spread.most);
    return spelled_cell(spread.least, buffer_text(scratch));
}

struct tally {
    int64_t allocated, idle, other, total;
};

static struct tally tally_nodes(const struct node_group *group)
{
    struct tally tally = { .total = (int64_t)group->count };
    for (size_t i = 0; i < group->count; i++) {
        const struct node *node = group->members[i];
        if (node_is_busy(node))
            tally.allocated++;
        else if (node->down || node->drain || !node->registered)
            tally.other++;
        else
            tally.idle++;
    }
    return tally;
}

static struct tally tally_cpus(const struct node_group *group)
{
    struct tally tally = { 0 };
    for (size_t i = 0; i < group->count; i++) {
        const struct node *node = group->members[i];
        int64_t all = node_usable_cpus(node), used = node->used_cpus < all ? node->used_cpus : all;
        tally.total += hardware_of(node)->cpus;
        tally.other += hardware_of(node)->cpus - all;
        tally.allocated += used;
        *(node->down || node->drain || !node->registered ? &tally.other : &tally.idle) +=
            all - used;
    }
    return tally;
}

static struct cell tally_cell(struct tally tally, bool is_whole, struct buffer *scratch)
{
    buffer_printf(scratch, "%" PRId64 "/%" PRId64, tally.allocated, tally.idle);
    if (is_whole)
        buffer_printf(scratch, "/%" PRId64 "/%" PRId64, tally.other, tally.total);
    return spelled_cell(tally.allocated, buffer_text(scratch));
}

FORMULA(busy_nodes)
{
    return tally_cell(tally_nodes(row), false, scratch);
}

FORMULA(node_tally)
{
    return tally_cell(tally_nodes(row), true, scratch);
}

FORMULA(cpu_tally)
{
    return tally_cell(tally_cpus(row), true, scratch);
}

FORMULA(node_count)
{
    return number_cell((int64_t)row->count);
}

FORMULA(node_list)
{
    FREED const char **names = (const char **)xcalloc(row->count + 1, sizeof(char *));
    for (size_t i = 0; i < row->count; i++)
        names[i] = row->members[i]->name;
    hostlist_fold(names, row->count, scratch);
    return text_cell(buffer_text(scratch));
}

static const char *hostname_of(const struct node *node)
{
    return node->hostname ? node->hostname : node->name;
}

static const char *address_of(const struct node *node)
{
    return node->address ? node->address : hostname_of(node);
}

FORMULA(node_host)
{
    return text_cell(row->node ? hostname_of(row->node) : NULL);
}

FORMULA(node_address)
{
    return text_cell(row->node ? address_of(row->node) : NULL);
}

static const char *in_lower_case(struct buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        text->data[i] = (char)tolower((unsigned char)text->data[i]);
    return buffer_text(text);
}

static struct cell state_cell(const struct node_group *group, enum node_spelling spelling,
                              struct buffer *scratch)
{
    if (!group->node)
        return (struct cell){ 0 };
    node_state_format(group->node, spelling, scratch);
    return spelled_cell(node_state_rank(group->node), in_lower_case(scratch));
}

FORMULA(short_state)
{
    return state_cell(row, NODE_STATE_SHORT, scratch);
}

FORMULA(long_state)
{
    return state_cell(row, NODE_STATE_LONG, scratch);
}

FORMULA(complete_state)
{
    return state_cell(row, NODE_STATE_COMPLETE, scratch);
}

FORMULA(reason_user_and_uid)
{
    const char *name = row->node ? row->node->reason_user : NULL;
    const struct passwd *user = name ? getpwnam(name) : NULL;
    if (!user)
        return text_cell(name);
    buffer_printf(scratch, "%s(%u)", name, user->pw_uid);
    return text_cell(buffer_text(scratch));
}

FORMULA(starred_partition)
{
    buffer_printf(scratch, "%s%s", row->partition->name, row->partition->is_default ? "*" : "");
    return text_cell(buffer_text(scratch));
}

FORMULA(partition_position)
{
    return number_cell((int64_t)row->partition_position);
}

FORMULA(availability)
{
    buffer_add_text(scratch, wire_enum_label(&partition_state_enum, row->partition->state));
    return text_cell(in_lower_case(scratch));
}

static struct cell time_cell(uint32_t minutes)
{
    return minutes == INFINITE32 ? spelled_cell(CELL_INFINITE, "infinite") : optional_cell(minutes);
}

FORMULA(max_time)
{
    return time_cell(row->partition->max_time);
}

FORMULA(default_time)
{
    return time_cell(row->partition->default_time);
}

FORMULA(job_size)
{
    uint32_t least = row->partition->min_nodes ? row->partition->min_nodes : 1;
    uint32_t most = row->partition->max_nodes;
    buffer_add_number(scratch, least);
    if (most == INFINITE32)
        buffer_add_text(scratch, "-infinite");
    else if (most != least)
        buffer_printf(scratch, "-%u", most);
    return spelled_cell(most, buffer_text(scratch));
}

FORMULA(root_only)
{
    return text_cell(row->partition->root_only ? "yes" : "no");
}

FORMULA(oversubscribe)
{
    buffer_add_text(scratch, wire_enum_label(&oversubscribe_enum, row->partition->oversubscribe));
    if (row->partition->jobs_per_core)
        buffer_printf(scratch, ":%u", row->partition->jobs_per_core);
    return text_cell(buffer_text(scratch));
}

#define PARTS .traits = PARTS_GROUPS
#define RANGES .traits = PARTS_EXACT_GROUPS
#define NAMES .traits = PARTS_GROUPS | NAMES_PARTITION

// clang-format off
static const struct column columns[] = {
    { 0, "AllocMem", "ALLOCMEM", &cell_number, FROM(NODE(used_memory)), NULL, "memory.allocated", "the memory that jobs hold, in mebibytes", PARTS },
    { 'a', "Available", "AVAIL", &cell_text, BY(availability), NULL, NULL, "the partition's state", PARTS },
    { 0, "Comment", "COMMENT", &cell_text, FROM(NODE(comment)), NIL, "comment", "an admin's remark", PARTS },
    { 'Y', "Cores", "CORES", &cell_number, BY(cores), NULL, NULL, "the cores in a socket", RANGES },
    { 'c', "CPUs", "CPUS", &cell_number, BY(cpus), NULL, NULL, "the CPUs of a node", RANGES },
    { 'O', "CPUsLoad", "CPU_LOAD", &cell_number, BY(load), "N/A", NULL, "the load average", RANGES },
    { 'C', "CPUsState", "CPUS(A/I/O/T)", &cell_number, BY(cpu_tally), NULL, NULL, "CPUs: allocated, idle, other and all" },
    { 'L', "DefaultTime", "DEFAULTTIME", &cell_minutes, BY(default_time), "n/a", NULL, "the time limit of a job that names none", PARTS },
    { 'd', "Disk", "TMP_DISK", &cell_number, BY(disk), NULL, NULL, "temporary disk, in mebibytes", RANGES },
    { 'f', "Features", "AVAIL_FEATURES", &cell_text, FROM(NODE(features)), NIL, "features.total", "features, for --constraint", PARTS },
    { 'b', "features_act", "ACTIVE_FEATURES", &cell_text, FROM(NODE(features)), NIL, "features.active", "the features in force, which is all of them", PARTS },
    { 'e', "FreeMem", "FREE_MEM", &cell_number, BY(free_memory), "N/A", NULL, "free memory as the kernel has it, in mebibytes", RANGES },
    { 'G', "Gres", "GRES", &cell_text, FROM(NODE(gres)), NIL, "gres.total", "generic resources", PARTS },
    { 'g', "Groups", "GROUPS", &cell_text, FROM(PARTITION(allow_groups)), "all", NULL, "who may use the partition", PARTS },
    { 'm', "Memory", "MEMORY", &cell_number, BY(memory), NULL, NULL, "the memory of a node, in mebibytes", RANGES },
    { 'o', "NodeAddr", "NODE_ADDR", &cell_hosts, BY(node_address), NULL, NULL, "the node's address", PARTS },
    { 'A', "NodeAI", "NODES(A/I)", &cell_number, BY(busy_nodes), NULL, NULL, "nodes: allocated and idle" },
    { 'F', "NodeAIOT", "NODES(A/I/O/T)", &cell_number, BY(node_tally), NULL, NULL, "nodes: allocated, idle, other and all" },
    { 'n', "NodeHost", "HOSTNAMES", &cell_hosts, BY(node_host), NULL, NULL, "the node's host name", PARTS },
    { 'N', "NodeList", "NODELIST", &cell_hosts, BY(node_list), NULL, NULL, "the nodes' names" },
    { 'D', "Nodes", "NODES", &cell_number, BY(node_count), NULL, NULL, "how many nodes" },
    { 'h', "OverSubscribe", "OVERSUBSCRIBE", &cell_text, BY(oversubscribe), NULL, NULL, "whether the partition's jobs share cores", PARTS },
    { 'P', "Partition", "PARTITION", &cell_text, BY(starred_partition), NULL, NULL, "the partition, with * if it is the default", NAMES },
    { 'R', "PartitionName", "PARTITION", &cell_text, FROM(PARTITION(name)), NULL, "partition.name", "the partition", NAMES },
    { 'M', "PreemptMode", "PREEMPT_MODE", &cell_text, FROM(PARTITION(preempt_mode)), "OFF", NULL, "the partition's PreemptMode", PARTS },
    { 0, "Priority", "PRIO_TIER", &cell_number, FROM(PARTITION(priority_tier)), PARTS },
    { 'I', "PriorityJobFactor", "PRIO_JOB_FACTOR", &cell_number, FROM(PARTITION(priority_factor)), NULL, NULL, "the partition's PriorityJobFactor", PARTS },
    { 'p', "PriorityTier", "PRIO_TIER", &cell_number, FROM(PARTITION(priority_tier)), NULL, NULL, "the partition's PriorityTier", PARTS },
    { 'E', "Reason", "REASON", &cell_text, FROM(NODE(reason)), "none", "reason.description", "why the nodes are down or drained", PARTS },
    { 'i', "Reservation", "RESERVATION", &cell_text, FROM(NODE(reservation)), NULL, "reservation", "the reservation that has the nodes now", PARTS },
    { 'r', "Root", "ROOT", &cell_text, BY(root_only), NULL, NULL, "whether only root may submit", PARTS },
    { 's', "Size", "JOB_SIZE", &cell_number, BY(job_size), NULL, NULL, "the fewest and most nodes of a job", PARTS },
    { 'z', "SocketCoreThread", "S:C:T", &cell_number, BY(shape), NULL, NULL, "sockets, cores and threads", RANGES },
    { 'X', "Sockets", "SOCKETS", &cell_number, BY(sockets), NULL, NULL, "the sockets of a node", RANGES },
    { 't', "StateCompact", "STATE", &cell_number, BY(short_state), "n/a", NULL, "the state, as mix; * is not responding", PARTS },
    { 0, "StateComplete", "STATECOMPLETE", &cell_number, BY(complete_state), "n/a", "node.state", "the state, as mixed+drain", PARTS },
    { 'T', "StateLong", "STATE", &cell_number, BY(long_state), "n/a", NULL, "the state, as mixed", PARTS },
    { 'Z', "Threads", "THREADS", &cell_number, BY(threads), NULL, NULL, "the threads in a core", RANGES },
    { 'l', "Time", "TIMELIMIT", &cell_minutes, BY(max_time), NULL, NULL, "the longest time limit of a job", PARTS },
    { 'H', "TimeStamp", "TIMESTAMP", &cell_date, FROM(NODE(reason_time)), "Unknown", "reason.time", "when the reason was given", PARTS },
    { 'u', "User", "USER", &cell_text, FROM(NODE(reason_user)), "Unknown", "reason.user", "who gave the reason", PARTS },
    { 'U', "UserLong", "USER", &cell_text, BY(reason_user_and_uid), "Unknown", NULL, "the same, with their uid", PARTS },
    { 'v', "Version", "VERSION", &cell_text, FROM(NODE(version)), "N/A", NULL, "the release of the node's daemon", PARTS },
    { 'w', "Weight", "WEIGHT", &cell_number, BY(weight), NULL, NULL, "lighter nodes are used first", RANGES },
    { 0, "#P", "POSITION", &cell_number, BY(partition_position), PARTS },

    { 'S', "AllocNodes", "ALLOCNODES", &cell_text, FROM(PARTITION(alloc_nodes)), "all", NULL, "the hosts that may submit to the partition", PARTS },
    { 'V', "Cluster", "CLUSTER", &cell_text, BY(cluster_name), "N/A", "cluster", "its cluster, with -M or in a federation" },
    { 0, "Extra", "EXTRA", &cell_text, FROM(NODE(extra)), NIL, "extra", "more text that an admin has stored", PARTS },
    { 0, "GresUsed", "GRES_USED", &cell_text, FROM(NODE(gres_used)), NIL, "gres.used", "those that jobs hold", PARTS },
    { 'B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", &cell_optional, FROM(PARTITION(max_cpus_per_node)), "UNLIMITED", NULL, "the CPUs of a node that the partition may use", PARTS },
    { 0, "Port", "PORT", &cell_number, NEVER_SET, NULL, NULL, LACKED },
};
// clang-format on

const struct column_table sinfo_columns = { columns, COUNT_OF(columns), "node" };

static json_t *spread_json(struct spread spread)
{
    return json_pack("{sI sI}", "minimum", (json_int_t)spread.least, "maximum",
                     (json_int_t)spread.most);
}

static json_t *tally_json(struct tally tally)
{
    return json_pack("{sI sI sI sI}", "allocated", (json_int_t)tally.allocated, "idle",
                     (json_int_t)tally.idle, "other", (json_int_t)tally.other, "total",
                     (json_int_t)tally.total);
}

static json_t *nodes_json(const struct node_group *group)
{
    json_t *names = json_array(), *hostnames = json_array(), *addresses = json_array();
    for (size_t i = 0; i < group->count; i++) {
        json_array_append_new(names, json_text(group->members[i]->name));
        json_array_append_new(hostnames, json_text(hostname_of(group->members[i])));
        json_array_append_new(addresses, json_text(address_of(group->members[i])));
    }
    json_t *nodes = tally_json(tally_nodes(group));
    json_object_update_new(nodes, json_pack("{so so so}", "nodes", names, "hostnames", hostnames,
                                            "addresses", addresses));
    return nodes;
}

json_t *node_group_json(const void *data)
{
    const struct node_group *group = data;
    struct spread spare = free_memory_spread(group);
    struct cell least = optional_cell(spare.least), most = optional_cell(spare.most);
    json_t *cpu_counts = tally_json(tally_cpus(group)), *sizes = spread_json(memory_spread(group));
    json_object_update_new(cpu_counts, spread_json(cpus_spread(group)));
    json_object_set_new(cpu_counts, "load", spread_json(load_spread(group)));
    json_object_set_new(sizes, "free",
                        json_pack("{so so}", "minimum", cell_optional.json(&least), "maximum",
                                  cell_optional.json(&most)));
    json_t *rest = json_pack(
        "{s{so} so so so so so so so so so}", "node", "state",
        group->node ? node_state_json(group->node) : json_array(), "nodes", nodes_json(group),
        "cpus", cpu_counts, "memory", sizes, "sockets", spread_json(sockets_spread(group)), "cores",
        spread_json(cores_spread(group)), "threads", spread_json(threads_spread(group)), "disk",
        spread_json(disk_spread(group)), "weight", spread_json(weight_spread(group)), "partition",
        partition_json(group->partition));
    json_t *object = columns_json(&sinfo_columns, group);
    json_object_update_recursive(object, rest);
    json_decref(rest);
    return object;
}
