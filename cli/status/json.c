#include "cli/status/json.h"

#include "cli/status/job_row.h"
#include "cli/status/node_state.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/ranges.h"
#include "schemas/values/size.h"
#include "schemas/values/tres.h"
#include "schemas/wire/wire.h"

/* A placement numbers a node's cores straight through, so they all appear under one socket. */
static json_t *sockets_json(const char *cores)
{
    SCOPED_RANGES(held);
    struct error ignored;
    json_t *list = json_array();
    if (ranges_parse(cores, MAX_NODE_CPUS, &held, &ignored) == 0)
        while (held.count)
            json_array_append_new(list,
                                  json_pack("{si s[s]}", "index", (int)ranges_take_first(&held),
                                            "status", "ALLOCATED"));
    return json_pack("[{si so}]", "index", 0, "cores", list);
}

static json_t *resources_json(const struct placement *placement)
{
    SCOPED_ARENA(arena);
    struct hostlist nodes;
    struct error ignored;
    if (hostlist_expand(placement->nodes, &arena, &nodes, &ignored) < 0)
        return json_object();
    json_t *allocation = json_array();
    for (size_t i = 0; i < nodes.count; i++) {
        json_int_t cpus = i < placement->cpus_count ? placement->cpus[i] : 0;
        json_int_t memory = i < placement->memory_count ? (json_int_t)placement->memory[i] : 0;
        const char *cores = i < placement->cores_count ? placement->cores[i] : NULL;
        json_array_append_new(allocation,
                              json_pack("{sI so s{sI} s{sI} so}", "index", (json_int_t)i, "name",
                                        json_text(nodes.names[i]), "cpus", "count", cpus, "memory",
                                        "allocated", memory, "sockets", sockets_json(cores)));
    }
    return json_pack("{sI s{sI so so}}", "cpus", (json_int_t)tres_placed(placement).cpus, "nodes",
                     "count", (json_int_t)nodes.count, "list", json_text(placement->nodes),
                     "allocation", allocation);
}

json_t *queue_row_json(const void *row)
{
    const struct job *job = ((const struct job_row *)row)->job;
    json_t *object = columns_json(&queue_columns, row);
    bool is_placed = job->placement && job->state != JOB_STATE_PENDING;
    json_object_set_new(object, "job_resources",
                        is_placed ? resources_json(job->placement) : json_object());
    return object;
}

json_t *step_row_json(const void *row)
{
    return columns_json(&step_columns, row);
}

json_t *job_json(const struct job *job, const char *cluster, int64_t now)
{
    struct job_view view = { .cluster = cluster, .now = now };
    struct job_row row = job_row_of(&view, job);
    return queue_row_json(&row);
}

struct record_row {
    const struct node *node;
    const struct hardware *hardware;
    const struct partition *partition;
};

#define NODE(member) FROM(FIELD_OF(record_row, node, node, member))
#define HARDWARE(member) FROM(FIELD_OF(record_row, hardware, hardware, member))
#define PARTITION(member) FROM(FIELD_OF(record_row, partition, partition, member))

DEFINE_FORMULA(states, struct record_row, NULL)
{
    node_state_format(row->node, NODE_STATE_COMPLETE, scratch);
    for (size_t i = 0; i < scratch->size; i++)
        if (scratch->data[i] == '+')
            scratch->data[i] = ',';
    return text_cell(buffer_text(scratch));
}

DEFINE_FORMULA(idle_cpus, struct record_row, NULL)
{
    return number_cell((int64_t)node_usable_cpus(row->node) - row->node->used_cpus);
}

DEFINE_FORMULA(partition_names, struct record_row, NULL)
{
    for (size_t i = 0; i < row->node->partitions_count; i++)
        buffer_printf(scratch, "%s,", row->node->partitions[i]);
    return text_cell(buffer_text(scratch));
}

DEFINE_FORMULA(availability, struct record_row, NULL)
{
    return text_cell(wire_enum_label(&partition_state_enum, row->partition->state));
}

DEFINE_FORMULA(partition_flags, struct record_row, NULL)
{
    const struct partition *partition = row->partition;
    buffer_printf(scratch, "%s,%s,%s", partition->is_default ? "DEFAULT" : "",
                  partition->hidden ? "HIDDEN" : "", partition->root_only ? "ROOT_ONLY" : "");
    return text_cell(buffer_text(scratch));
}

// clang-format off
static const struct column node_keys[] = {
    { .json = "name",                  .type = &cell_text,     NODE(name) },
    { .json = "hostname",              .type = &cell_text,     NODE(hostname) },
    { .json = "address",               .type = &cell_text,     NODE(address) },
    { .json = "state",                 .type = &cell_words,    BY(states) },
    { .json = "partitions",            .type = &cell_words,    BY(partition_names) },
    { .json = "architecture",          .type = &cell_text,     NODE(architecture) },
    { .json = "operating_system",      .type = &cell_text,     NODE(system) },
    { .json = "version",               .type = &cell_text,     NODE(version) },
    { .json = "cpus",                  .type = &cell_number,   HARDWARE(cpus) },
    { .json = "effective_cpus",        .type = &cell_number,   HARDWARE(cpus) },
    { .json = "sockets",               .type = &cell_number,   HARDWARE(sockets) },
    { .json = "cores",                 .type = &cell_number,   HARDWARE(cores_per_socket) },
    { .json = "threads",               .type = &cell_number,   HARDWARE(threads_per_core) },
    { .json = "real_memory",           .type = &cell_number,   HARDWARE(memory) },
    { .json = "temporary_disk",        .type = &cell_number,   HARDWARE(tmp_disk) },
    { .json = "alloc_cpus",            .type = &cell_number,   NODE(used_cpus) },
    { .json = "alloc_idle_cpus",       .type = &cell_number,   BY(idle_cpus) },
    { .json = "alloc_memory",          .type = &cell_number,   NODE(used_memory) },
    { .json = "cpu_load",              .type = &cell_number,   NODE(load) },
    { .json = "free_mem",              .type = &cell_optional, NODE(free_memory) },
    { .json = "features",              .type = &cell_words,    NODE(features) },
    { .json = "active_features",       .type = &cell_words,    NODE(features) },
    { .json = "gres",                  .type = &cell_text,     NODE(gres) },
    { .json = "gres_used",             .type = &cell_text,     NODE(gres_used) },
    { .json = "weight",                .type = &cell_number,   NODE(weight) },
    { .json = "comment",               .type = &cell_text,     NODE(comment) },
    { .json = "reason",                .type = &cell_text,     NODE(reason) },
    { .json = "reason_set_by_user",    .type = &cell_text,     NODE(reason_user) },
    { .json = "reason_changed_at",     .type = &cell_time,     NODE(reason_time) },
    { .json = "boot_time",             .type = &cell_time,     NODE(boot_time) },
    { .json = "slurmd_start_time",     .type = &cell_time,     NODE(start_time) },
    { .json = "last_busy",             .type = &cell_time,     NODE(last_busy) },
};

static const struct column partition_keys[] = {
    { .json = "name",                               .type = &cell_text,     PARTITION(name) },
    { .json = "partition.state",                    .type = &cell_words,    BY(availability) },
    { .json = "flags",                              .type = &cell_words,    BY(partition_flags) },
    { .json = "nodes.configured",                   .type = &cell_text,     PARTITION(nodes) },
    { .json = "nodes.total",                        .type = &cell_number,   PARTITION(total_nodes) },
    { .json = "cpus.total",                         .type = &cell_number,   PARTITION(total_cpus) },
    { .json = "accounts.allowed",                   .type = &cell_text,     PARTITION(allow_accounts) },
    { .json = "accounts.deny",                      .type = &cell_text,     PARTITION(deny_accounts) },
    { .json = "groups.allowed",                     .type = &cell_text,     PARTITION(allow_groups) },
    { .json = "qos.allowed",                        .type = &cell_text,     PARTITION(allow_qos) },
    { .json = "qos.deny",                           .type = &cell_text,     PARTITION(deny_qos) },
    { .json = "defaults.time",                      .type = &cell_minutes,  PARTITION(default_time) },
    { .json = "defaults.partition_memory_per_cpu",  .type = &cell_optional, PARTITION(default_memory_per_cpu) },
    { .json = "defaults.partition_memory_per_node", .type = &cell_optional, PARTITION(default_memory_per_node) },
    { .json = "maximums.time",                      .type = &cell_minutes,  PARTITION(max_time) },
    { .json = "maximums.nodes",                     .type = &cell_optional, PARTITION(max_nodes) },
    { .json = "maximums.partition_memory_per_cpu",  .type = &cell_optional, PARTITION(max_memory_per_cpu) },
    { .json = "maximums.partition_memory_per_node", .type = &cell_optional, PARTITION(max_memory_per_node) },
    { .json = "minimums.nodes",                     .type = &cell_number,   PARTITION(min_nodes) },
    { .json = "priority.tier",                      .type = &cell_number,   PARTITION(priority_tier) },
    { .json = "priority.job_factor",                .type = &cell_number,   PARTITION(priority_factor) },
};
// clang-format on

json_t *node_json(const struct node *node)
{
    static const struct column_table table = { node_keys, COUNT_OF(node_keys), "node" };
    return columns_json(&table, &(struct record_row){ .node = node, .hardware = node->hardware });
}

json_t *node_state_json(const struct node *node)
{
    SCOPED_BUFFER(scratch);
    struct cell cell = states.get(&(struct record_row){ .node = node }, &scratch);
    return cell_words.json(&cell);
}

json_t *partition_json(const struct partition *partition)
{
    static const struct column_table table = { partition_keys, COUNT_OF(partition_keys),
                                               "partition" };
    return columns_json(&table, &(struct record_row){ .partition = partition });
}

/* A value such as "300 sec" is also given as its number and its unit. */
json_t *setting_json(const struct setting *setting)
{
    const char *value = text_is_empty(setting->value) ? NULL : setting->value;
    const char *rest = value ? value : "";
    uint64_t number;
    bool is_number = text_scan_u64(&rest, &number) &&
                     (!*rest || (*rest == ' ' && text_list_has("sec,min", rest + 1)));
    return json_pack("{so so so so}", "name", json_text(setting->name), "value",
                     json_text_or_null(value), "number",
                     is_number ? json_count(number) : json_null(), "unit",
                     json_text_or_null(is_number && *rest ? rest + 1 : NULL));
}

json_t *amount_json(const char *tres, uint64_t count)
{
    const char *slash = strchr(tres, '/');
    FREED char *type = xstrndup(tres, strcspn(tres, "/"));
    return json_pack("{so so so}", "type", json_text(type), "name",
                     json_text_or_null(slash ? slash + 1 : NULL), "count", json_count(count));
}

json_t *amounts_json(const char *list)
{
    SCOPED_ARENA(arena);
    struct error ignored;
    json_t *array = json_array();
    for (const char **item = text_split(&arena, list ? list : "", ',', &(size_t){ 0 }); *item;
         item++) {
        const char *amount = strrchr(*item, '=');
        if (!amount)
            continue;
        const char *tres = arena_strndup(&arena, *item, (size_t)(amount++ - *item));
        uint64_t count;
        if (text_equal(tres, "mem") ? size_parse(amount, &count, &ignored) == 0
                                    : text_scan_u64(&amount, &count))
            json_array_append_new(array, amount_json(tres, count));
    }
    return array;
}
