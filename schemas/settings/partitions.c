/* PartitionName lines. */
#include "schemas/settings/reading.h"

#include "schemas/base/text.h"
#include "schemas/settings/placing.h"
#include "schemas/values/duration.h"
#include "schemas/values/hostlist.h"

enum { MAX_PARTITIONS = 4096, MAX_PARTITION_NAME = 255 };

static int parse_max_time(const struct assignment *assignment, struct error *error)
{
    uint32_t *minutes = assignment->field;
    if (duration_parse_minutes(assignment->value, minutes, error) < 0)
        return -1;
    *minutes = *minutes ? *minutes : INFINITE32;
    return 0;
}

static int parse_default_time(const struct assignment *assignment, struct error *error)
{
    bool none = text_equal_nocase(assignment->value, "NONE");
    return duration_parse_minutes(none ? "0" : assignment->value, assignment->field, error);
}

static int parse_state(const struct assignment *assignment, struct error *error)
{
    static const enum partition_state states[] = {
        PARTITION_STATE_UP,
        PARTITION_STATE_DOWN,
        PARTITION_STATE_DRAIN,
        PARTITION_STATE_INACTIVE,
    };
    int choice = choose_word(assignment->value, "UP,DOWN,DRAIN,INACTIVE", error);
    if (choice < 0)
        return -1;
    ((struct partition *)assignment->record)->state = states[choice];
    return 0;
}

/* NO, EXCLUSIVE, YES[:COUNT] or FORCE[:COUNT]. */
static int parse_oversubscribe(const struct assignment *assignment, struct error *error)
{
    static const enum oversubscribe modes[] = {
        OVERSUBSCRIBE_NO,
        OVERSUBSCRIBE_EXCLUSIVE,
        OVERSUBSCRIBE_YES,
        OVERSUBSCRIBE_FORCE,
    };
    size_t length = strcspn(assignment->value, ":");
    FREED char *mode = xstrndup(assignment->value, length);
    int choice = choose_word(mode, "NO,EXCLUSIVE,YES,FORCE", error);
    uint32_t jobs_per_core = 4;
    if (choice < 0 ||
        (assignment->value[length] &&
         text_to_u32(assignment->value + length + 1, 1, UINT16_MAX, &jobs_per_core, error) < 0))
        return -1;
    struct partition *partition = assignment->record;
    partition->oversubscribe = modes[choice];
    partition->jobs_per_core = modes[choice] >= OVERSUBSCRIBE_YES ? jobs_per_core : 0;
    return 0;
}

/* The newer way to write OverSubscribe=EXCLUSIVE and ExclusiveUser. */
static int parse_exclusive(const struct assignment *assignment, struct error *error)
{
    enum { NO, NODE, USER };
    struct partition *partition = assignment->record;
    int choice = *assignment->value ? choose_word(assignment->value, "NO,NODE,USER", error) : NO;
    if (choice < 0)
        return -1;
    partition->exclusive_user = choice == USER;
    if (choice == NODE || partition->oversubscribe == OVERSUBSCRIBE_EXCLUSIVE) {
        partition->oversubscribe = choice == NODE ? OVERSUBSCRIBE_EXCLUSIVE : OVERSUBSCRIBE_NO;
        partition->jobs_per_core = 0;
    }
    return 0;
}

/* The old Priority is both of its successors. */
static int parse_priority(const struct assignment *assignment, struct error *error)
{
    struct partition *partition = assignment->record;
    if (text_to_u32(assignment->value, 0, UINT16_MAX, &partition->priority_tier, error) < 0)
        return -1;
    partition->priority_factor = partition->priority_tier;
    return 0;
}

static int parse_groups(const struct assignment *assignment, struct error *error)
{
    bool all = text_equal_nocase(assignment->value, "ALL");
    *(const char **)assignment->field = all ? NULL : assignment->value;
    return 0;
}

static int parse_hosts(const struct assignment *assignment, struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist hosts;
    if (hostlist_expand(assignment->value, &arena, &hosts, error) < 0)
        return -1;
    bool all = !hosts.count || text_equal_nocase(assignment->value, "ALL");
    *(const char **)assignment->field = all ? NULL : assignment->value;
    return 0;
}

static int parse_max_cpus(const struct assignment *assignment, struct error *error)
{
    const char *value = assignment->value;
    uint32_t *cpus = assignment->field;
    *cpus = 0;
    if (text_equal_nocase(value, "UNLIMITED") || text_equal_nocase(value, "INFINITE") ||
        text_equal(value, "0"))
        return 0;
    return text_to_u32(value, 1, INT32_MAX, cpus, error);
}

/* Accounts and QOS are stored in lower case. */
static int parse_names(const struct assignment *assignment, struct error *error)
{
    bool unset =
        !*assignment->value || text_equal_nocase(assignment->value, assignment->key->fallback);
    *(const char **)assignment->field =
        unset ? NULL : lower_case_copy(&assignment->settings->arena, assignment->value);
    return 0;
}

/* NONE leaves it to the cluster. */
static int parse_over_time(const struct assignment *assignment, struct error *error)
{
    struct partition *partition = assignment->record;
    partition->has_over_time = !text_equal_nocase(assignment->value, "NONE");
    return duration_parse_minutes(partition->has_over_time ? assignment->value : "0",
                                  &partition->over_time, error);
}

/* A flag that is left to the cluster unless it is given. */
static int parse_choice(const struct assignment *assignment, struct error *error)
{
    bool yes;
    struct assignment as_flag = *assignment;
    as_flag.field = &yes;
    if (flag_value.parse(&as_flag, error) < 0)
        return -1;
    *(enum choice *)assignment->field = yes ? CHOICE_YES : CHOICE_NO;
    return 0;
}

static const struct value_type choice_value = { parse_choice, NULL };
static const struct value_type exclusive_value = { parse_exclusive, NULL };
static const struct value_type over_time_value = { parse_over_time, NULL };
static const struct value_type max_time_value = { parse_max_time, NULL };
static const struct value_type default_time_value = { parse_default_time, NULL };
static const struct value_type state_value = { parse_state, NULL };
static const struct value_type oversubscribe_value = { parse_oversubscribe, NULL };
static const struct value_type priority_value = { parse_priority, NULL };
static const struct value_type groups_value = { parse_groups, NULL };
static const struct value_type hosts_value = { parse_hosts, NULL };
static const struct value_type max_cpus_value = { parse_max_cpus, NULL };
static const struct value_type names_value = { parse_names, NULL };

#define FIELD(field, c_type, value_type) KEY_FIELD(struct partition, field, c_type, value_type)
#define NUMBER(field, least, most) NUMBER_IN(struct partition, field, least, most)
#define NAMES(field) FIELD(field, const char *, names_value)
#define FLAG(field) FLAG_IN(struct partition, field), .fallback = "NO"
#define SIZE(field) SIZE_IN(struct partition, field)

static const struct key rows[] = {
    { "PartitionName", TEXT_IN(struct partition, name) },
    { "AllocNodes", FIELD(alloc_nodes, const char *, hosts_value), .fallback = "ALL" },
    { "AllowAccounts", NAMES(allow_accounts), .fallback = "ALL" },
    { "AllowGroups", FIELD(allow_groups, const char *, groups_value), .fallback = "ALL" },
    { "AllowQos", NAMES(allow_qos), .fallback = "ALL" },
    { "AllowReserve", NAMES(allow_reserve) },
    { "Alternate", TEXT_IN(struct partition, alternate) },
    { "CpuBind", FIELD(cpu_bind, enum cpu_unit, cpu_bind_value), .lacking = "board" },
    { "Default", FLAG(is_default) },
    { "DefaultTime", FIELD(default_time, uint32_t, default_time_value), .fallback = "NONE" },
    { "DefCpuPerGPU", NUMBER(default_cpus_per_gpu, 0, MAX_NODE_CPUS) },
    { "DefMemPerCPU", SIZE(default_memory_per_cpu) },
    { "DefMemPerGPU", SIZE(default_memory_per_gpu) },
    { "DefMemPerNode", SIZE(default_memory_per_node) },
    { "DenyAccounts", NAMES(deny_accounts) },
    { "DenyQos", NAMES(deny_qos) },
    { "DisableRootJobs", FIELD(disable_root_jobs, enum choice, choice_value) },
    { "ExclusiveUser", FLAG(exclusive_user) },
    { "GraceTime", NUMBER(grace_time, 0, INT32_MAX), .fallback = "0" },
    { "Hidden", FLAG(hidden) },
    { "LLN", FLAG(least_loaded) },
    { "MaxCPUsPerNode", FIELD(max_cpus_per_node, uint32_t, max_cpus_value),
      .fallback = "UNLIMITED" },
    { "MaxMemPerCPU", SIZE(max_memory_per_cpu) },
    { "MaxMemPerNode", SIZE(max_memory_per_node) },
    { "MaxNodes", NUMBER(max_nodes, 0, INFINITE32), .fallback = "UNLIMITED" },
    { "MaxReserveTime", FIELD(max_reserve_time, uint32_t, max_time_value),
      .fallback = "UNLIMITED" },
    { "MaxTime", FIELD(max_time, uint32_t, max_time_value), .fallback = "UNLIMITED" },
    { "MinNodes", NUMBER(min_nodes, 0, MAX_NODES), .fallback = "0" },
    { "Nodes", FIELD(nodes, const char *, hostlist_value) },
    { "OverSubscribe", "Shared", .type = &oversubscribe_value, .fallback = "NO" },
    { "OverTimeLimit", .type = &over_time_value, .fallback = "NONE" },
    { "PreemptMode", .type = &partition_preempt_mode_value },
    { "Priority", .type = &priority_value },
    { "PriorityJobFactor", NUMBER(priority_factor, 0, UINT16_MAX), .fallback = "1" },
    { "PriorityTier", NUMBER(priority_tier, 0, UINT16_MAX), .fallback = "1" },
    { "QOS", NAMES(qos), .fallback = "N/A" },
    { "ReqResv", FLAG(requires_reservation) },
    { "RootOnly", FLAG(root_only) },
    { "State", .type = &state_value, .fallback = "UP" },
    { "TRESBillingWeights", TEXT_IN(struct partition, billing_text) },
    { "Exclusive", .type = &exclusive_value, .lacking = "TOPO" },
    { "ExclusiveTopo", NOT_BUILT, .fallback = "NO" },
    { "MaxCPUsPerSocket", NOT_BUILT, .fallback = "UNLIMITED", .harmless = "INFINITE" },
    { "PowerDownOnIdle", NOT_BUILT, .fallback = "NO" },
    { "ResumeTimeout", NOT_BUILT },
    { "SelectTypeParameters", NOT_BUILT, .fallback = "NONE" },
    { "SuspendTime", NOT_BUILT, .fallback = "INFINITE", .harmless = "-1" },
    { "SuspendTimeout", NOT_BUILT },
    { "Topology", NOT_BUILT },
};

const struct key_table partition_keys = { "a PartitionName line", rows, COUNT_OF(rows) };

static bool line_sets(const struct line *line, const char *stem, const char *ending)
{
    FREED char *name = xasprintf("%s%s", stem, ending);
    for (size_t i = 0; i < line->count; i++)
        if (text_equal_nocase(line->pairs[i].key, name))
            return true;
    return false;
}

/* What the line itself says replaces the other kind from PartitionName=DEFAULT. */
static void settle_line_memory(struct settings *settings, const struct line *line, const char *stem,
                               uint64_t *per_cpu, uint64_t *per_node)
{
    bool by_cpu = line_sets(line, stem, "PerCPU"), by_node = line_sets(line, stem, "PerNode");
    if (by_cpu != by_node)
        *(by_cpu ? per_node : per_cpu) = 0;
    settle_memory(settings, line->pairs->place, stem, per_cpu, per_node);
}

static int check_name(const struct reading *reading, const struct partition_line *read,
                      struct error *error)
{
    const char *name = read->partition.name;
    if (!name || strlen(name) > MAX_PARTITION_NAME || strpbrk(name, ", \t"))
        return fail_at(error, read->place,
                       "a partition needs a name of at most %d bytes, without commas or spaces",
                       MAX_PARTITION_NAME);
    if (reading->partition_line_count == MAX_PARTITIONS)
        return fail_at(error, read->place, "a cluster has at most %d partitions", MAX_PARTITIONS);
    for (size_t i = 0; i < reading->partition_line_count; i++) {
        const struct partition_line *other = &reading->partition_lines[i];
        if (text_equal(other->partition.name, name))
            return fail_at(error, read->place,
                           "partition %s is declared already, at %s:%u; keep one line", name,
                           other->place.file, other->place.line);
    }
    return 0;
}

static int assign_line(struct settings *settings, const struct line *line,
                       struct partition *partition, struct error *error)
{
    if (keys_assign_line(settings, &partition_keys, line, partition, error) < 0)
        return -1;
    settle_line_memory(settings, line, "DefMem", &partition->default_memory_per_cpu,
                       &partition->default_memory_per_node);
    settle_line_memory(settings, line, "MaxMem", &partition->max_memory_per_cpu,
                       &partition->max_memory_per_node);
    return 0;
}

int read_partition_line(struct reading *reading, const struct line *line, struct error *error)
{
    struct partition_line read = { reading->partition_defaults, line->pairs->place };
    struct partition *partition = &read.partition;
    if (assign_line(reading->settings, line, partition, error) < 0)
        return -1;
    if (text_equal_nocase(partition->name, "DEFAULT")) {
        reading->partition_defaults = *partition;
        return 0;
    }
    if (check_name(reading, &read, error) < 0)
        return -1;
    APPEND(reading->partition_lines, reading->partition_line_count, read);
    return 0;
}

int amend_partition(struct reading *reading, enum amendment_kind kind, const struct line *line,
                    struct error *error)
{
    const char *name = line->pairs->value;
    size_t at = 0;
    while (at < reading->partition_line_count &&
           !text_equal(reading->partition_lines[at].partition.name, name))
        at++;
    bool exists = at < reading->partition_line_count;
    if (exists == (kind == AMENDMENT_KIND_CREATE))
        return fail(error, ERROR_CODE_PARTITION,
                    exists ? "partition %s exists already; scontrol update changes it"
                           : "there is no partition %s; sinfo lists them",
                    name);
    if (!exists && read_partition_line(reading, line, error) < 0)
        return -1;
    struct partition_line *lines = reading->partition_lines;
    if (kind == AMENDMENT_KIND_DELETE) {
        memmove(&lines[at], &lines[at + 1], (--reading->partition_line_count - at) * sizeof *lines);
        return 0;
    }
    lines[at].place = line->pairs->place;
    if (exists && assign_line(reading->settings, line, &lines[at].partition, error) < 0)
        return -1;
    if (lines[at].partition.is_default && line_sets(line, "Default", ""))
        for (size_t i = 0; i < reading->partition_line_count; i++)
            lines[i].partition.is_default = i == at;
    return 0;
}

static int settle_limits(struct settings *settings, struct partition *partition, struct place place,
                         struct error *error)
{
    if (partition->min_nodes > partition->max_nodes)
        return fail_at(error, place, "MinNodes=%u is above MaxNodes=%u; lower it",
                       partition->min_nodes, partition->max_nodes);
    if (partition->default_time > partition->max_time) {
        warn_at(settings, place, "DefaultTime is above MaxTime, which is used instead");
        partition->default_time = 0;
    }
    return 0;
}

static int fill_with_nodes(struct reading *reading, struct partition *partition,
                           struct error *error)
{
    struct settings *settings = reading->settings;
    struct node_indices members;
    if (resolve_nodes(reading, partition->nodes, &members, error) < 0)
        return -1;
    FREED const char **names = (const char **)xcalloc(members.count + 1, sizeof *names);
    uint64_t cpus = 0;
    for (size_t i = 0; i < members.count; i++) {
        const struct node_declaration *node = &settings->nodes[members.items[i]];
        names[i] = node->name;
        cpus += node->hardware.cpus;
        partition->total_memory += node->hardware.memory;
    }
    free(members.items);
    SCOPED_BUFFER(folded);
    hostlist_fold(names, members.count, &folded);
    if (folded.size > MAX_HOSTLIST || cpus >= INFINITE32)
        return fail(error, ERROR_CODE_INVALID,
                    "its nodes have more than %u CPUs, or names that fold to more than %u bytes",
                    INFINITE32 - 1, (unsigned)MAX_HOSTLIST);
    partition->nodes = members.count ? arena_strdup(&settings->arena, buffer_text(&folded)) : NULL;
    partition->total_nodes = (uint32_t)members.count;
    partition->total_cpus = (uint32_t)cpus;
    return 0;
}

int finish_partitions(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    settings->partition_count = reading->partition_line_count;
    settings->partitions =
        ARENA_NEW(&settings->arena, struct partition, settings->partition_count + 1);
    struct partition *chosen = NULL;
    for (size_t i = 0; i < settings->partition_count; i++) {
        struct partition *partition = &settings->partitions[i];
        struct place place = reading->partition_lines[i].place;
        *partition = reading->partition_lines[i].partition;
        if (!partition->disable_root_jobs && settings->disable_root_jobs)
            partition->disable_root_jobs = CHOICE_YES;
        if (settle_limits(settings, partition, place, error) < 0 &&
            !findings_forgive(settings->findings, error))
            return -1;
        if (fill_with_nodes(reading, partition, error) < 0) {
            error_prefix(error, "partition %s", partition->name);
            error_add_place(error, place);
            if (!findings_forgive(settings->findings, error))
                return -1;
        }
        if (!partition->is_default)
            continue;
        if (chosen) {
            warn_at(settings, place, "%s replaces %s as the default partition", partition->name,
                    chosen->name);
            chosen->is_default = false;
        }
        chosen = partition;
    }
    return 0;
}
