/* scontrol show partition. Programs split these lines at spaces, and want a value for each key. */
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/json.h"
#include "schemas/base/text.h"
#include "schemas/values/tres.h"

static const char *yes_or_no(bool yes)
{
    return yes ? "YES" : "NO";
}

/* A list of those denied counts only where there is no list of those allowed. */
static void add_access_list(struct record *record, const char *kind, const char *allowed,
                            const char *denied)
{
    if (text_is_empty(allowed) && !text_is_empty(denied))
        record_add(record, "Deny%s=%s", kind, denied);
    else
        record_add(record, "Allow%s=%s", kind, text_or(allowed, "ALL"));
}

static void add_access(struct record *record, const struct partition *partition)
{
    record_next_line(record);
    add_access_list(record, "Groups", partition->allow_groups, NULL);
    add_access_list(record, "Accounts", partition->allow_accounts, partition->deny_accounts);
    add_access_list(record, "Qos", partition->allow_qos, partition->deny_qos);
    record_next_line(record);
    record_add(record, "AllocNodes=%s", text_or(partition->alloc_nodes, "ALL"));
    if (partition->alternate)
        record_add(record, "Alternate=%s", partition->alternate);
    record_add(record, "Default=%s QoS=%s", yes_or_no(partition->is_default),
               text_or(partition->qos, "N/A"));
}

static void add_limit(struct record *record, const char *key, uint64_t limit, bool is_unlimited)
{
    if (is_unlimited)
        buffer_add_text(record_key(record, key), "UNLIMITED");
    else
        buffer_add_number(record_key(record, key), limit);
}

static void add_limits(struct record *record, const struct partition *partition)
{
    record_next_line(record);
    if (partition->default_time)
        record_add_minutes(record, "DefaultTime", partition->default_time);
    else
        record_add(record, "DefaultTime=NONE");
    record_add(record, "DisableRootJobs=%s ExclusiveUser=%s GraceTime=%u Hidden=%s",
               yes_or_no(partition->disable_root_jobs == CHOICE_YES),
               yes_or_no(partition->exclusive_user), partition->grace_time,
               yes_or_no(partition->hidden));
    record_next_line(record);
    add_limit(record, "MaxNodes", partition->max_nodes, partition->max_nodes == INFINITE32);
    record_add_minutes(record, "MaxTime", partition->max_time);
    record_add(record, "MinNodes=%u LLN=%s", partition->min_nodes,
               yes_or_no(partition->least_loaded));
    add_limit(record, "MaxCPUsPerNode", partition->max_cpus_per_node,
              !partition->max_cpus_per_node);
}

static void add_policy(struct record *record, const struct partition *partition)
{
    record_next_line(record);
    record_add(record,
               "PriorityJobFactor=%u PriorityTier=%u RootOnly=%s ReqResv=%s OverSubscribe=%s",
               partition->priority_factor, partition->priority_tier,
               yes_or_no(partition->root_only), yes_or_no(partition->requires_reservation),
               wire_enum_label(&oversubscribe_enum, partition->oversubscribe));
    if (partition->jobs_per_core)
        buffer_printf(&record->text, ":%u", partition->jobs_per_core);
    record_next_line(record);
    if (partition->has_over_time)
        add_limit(record, "OverTimeLimit", partition->over_time,
                  partition->over_time == INFINITE32);
    else
        record_add(record, "OverTimeLimit=NONE");
    record_add(record, "PreemptMode=%s", text_or(partition->preempt_mode, "OFF"));
    record_next_line(record);
    record_add(record, "State=%s TotalCPUs=%u TotalNodes=%u SelectTypeParameters=NONE",
               wire_enum_label(&partition_state_enum, partition->state), partition->total_cpus,
               partition->total_nodes);
    SCOPED_BUFFER(defaults);
    if (partition->default_cpus_per_gpu)
        buffer_printf(&defaults, "DefCpuPerGPU=%u", partition->default_cpus_per_gpu);
    if (partition->default_memory_per_gpu)
        buffer_printf(&defaults, "%sDefMemPerGPU=%ju", defaults.size ? "," : "",
                      (uintmax_t)partition->default_memory_per_gpu);
    record_add_optional_line(record, "JobDefaults", text_or_null(buffer_text(&defaults)));
}

static void add_memory(struct record *record, const char *cpu_key, uint64_t per_cpu,
                       const char *node_key, uint64_t per_node)
{
    if (per_cpu)
        add_limit(record, cpu_key, per_cpu, false);
    else
        add_limit(record, node_key, per_node, per_node == 0);
}

static void add_resources(struct record *record, const struct partition *partition)
{
    record_next_line(record);
    add_memory(record, "DefMemPerCPU", partition->default_memory_per_cpu, "DefMemPerNode",
               partition->default_memory_per_node);
    add_memory(record, "MaxMemPerCPU", partition->max_memory_per_cpu, "MaxMemPerNode",
               partition->max_memory_per_node);
    SCOPED_BUFFER(text);
    struct tres tres = { .cpus = partition->total_cpus,
                         .memory = partition->total_memory,
                         .nodes = partition->total_nodes,
                         .billing = partition->total_billing,
                         .gres = partition->tres };
    tres_format(&tres, TRES_BY_ID, &text);
    record_add_optional_line(record, "TRES", text_or_null(buffer_text(&text)));
    if (partition->billing_text)
        record_add_optional_line(record, "TRESBillingWeights", partition->billing_text);
}

static void print_partition(const struct scontrol *self, const struct partition *partition)
{
    struct record record = record_begin(self->one_line);
    record_add(&record, "PartitionName=%s", partition->name);
    add_access(&record, partition);
    add_limits(&record, partition);
    record_add_optional_line(&record, "Nodes", text_or_null(partition->nodes));
    add_policy(&record, partition);
    add_resources(&record, partition);
    record_add_optional_line(&record, "AllowReserve", partition->allow_reserve);
    if (partition->allow_reserve)
        record_add_minutes(&record, "MaxReserveTime",
                           partition->max_reserve_time ? partition->max_reserve_time : INFINITE32);
    record_end(&record);
}

int show_partitions(struct scontrol *self, const char *which, struct error *error)
{
    struct node_query query = { .partitions_only = true, .hidden = self->all || which };
    const struct node_page *page =
        client_call(self->client, &node_query_type, &query, self->arena, error);
    if (!page)
        return fail_within(error, "slurm_load_partitions error");

    struct document document = { self->notation, .key = "partitions" };
    size_t shown = 0;
    for (size_t i = 0; i < page->partitions_count; i++) {
        const struct partition *partition = &page->partitions[i];
        if (which && !text_equal(partition->name, which))
            continue;
        if (self->notation == NOTATION_TEXT)
            print_partition(self, partition);
        else
            document_add(&document, partition_json(partition));
        shown++;
    }
    if (self->notation != NOTATION_TEXT)
        document_end(&document, page->cluster);
    else if (shown == 0 && !which && !self->quiet)
        say("No partitions in the system");
    return shown == 0 && which ? say_not_found(self, "Partition", which) : 0;
}
