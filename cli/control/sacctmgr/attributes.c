#include "cli/control/sacctmgr/attributes.h"

#include "cli/control/lookup.h"
#include "schemas/base/text.h"

#include <stdio.h>

enum {
    ACCOUNT = ENTITY_ACCOUNT,
    USER = ENTITY_USER,
    CLUSTER = ENTITY_CLUSTER,
    FEDERATION = ENTITY_FEDERATION,
    QOS = ENTITY_QOS,
    WCKEY = ENTITY_WCKEY,
    TRES = ENTITY_TRES,
    CHANGE = ENTITY_TRANSACTION,
    TREE = ACCOUNT | USER | ENTITY_ASSOCIATION | CLUSTER | ENTITY_PROBLEM,
    NAMED = TREE | ENTITY_COORDINATOR | WCKEY,
};

// clang-format off
#define AT(record, field) .offset = offsetof(struct record, field)
#define LIMIT_OF(entities, shelf, name, least, heading, width, kind, one) \
    { { name, least }, entities, shelf, heading, width, get_limit, set_limit, .limit = (kind), .tres = (one) }
#define QOS_LIMIT(...) LIMIT_OF(QOS, SHELF_QOS, __VA_ARGS__)
#define LIMIT(...) LIMIT_OF(TREE, SHELF_ASSOCIATIONS, __VA_ARGS__), QOS_LIMIT(__VA_ARGS__)
/* Both MaxJobsPU and MaxJobsPerUser, and likewise for accounts. */
#define PER_USER(stem, heading, ...) \
    QOS_LIMIT(stem "PerUser", sizeof(stem), heading "PU", __VA_ARGS__), \
    QOS_LIMIT(stem "PU", sizeof(stem) + 1, heading "PU", __VA_ARGS__)
#define PER_ACCOUNT(stem, heading, ...) \
    QOS_LIMIT(stem "PerAccount", sizeof(stem) + 3, heading "PA", __VA_ARGS__), \
    QOS_LIMIT(stem "PA", sizeof(stem) + 1, heading "PA", __VA_ARGS__)
#define NONE SHELF_COUNT

/* A word that is cut short stands for the first row that it begins. */
static const struct attribute attributes[] = {
    { { "Names", 1 }, ACCOUNT, SHELF_ACCOUNTS, "Name", 10, get_account, .naming = NAMES_ACCOUNT },
    { { "Names", 1 }, USER | ENTITY_COORDINATOR, SHELF_USERS, "Name", 10, get_text, AT(account_user, name), .naming = NAMES_USER },
    { { "Names", 1 }, QOS, SHELF_QOS, "Name", 10, get_text, AT(qos, name), .naming = NAMES_QOS },
    { { "Names", 1 }, WCKEY, SHELF_WCKEYS, "Name", 10, get_text, AT(wckey, name), .naming = NAMES_WCKEY },
    { { "Names", 1 }, CLUSTER, NONE, "Name", 10, get_cluster, .naming = NAMES_CLUSTER },
    { { "Names", 1 }, TRES, NONE, "Name", 15, .get = get_tres_name },
    { { "Accounts", 1 }, NAMED, SHELF_ACCOUNTS, "Account", 10, get_account, .naming = NAMES_ACCOUNT },
    { { "Acct", 4 }, NAMED, SHELF_ACCOUNTS, "Account", 10, get_account, .naming = NAMES_ACCOUNT },
    { { "Users", 1 }, NAMED, SHELF_USERS, "User", 10, get_text, AT(account_user, name), .naming = NAMES_USER },
    { { "Clusters", 1 }, NAMED | CHANGE | QOS, NONE, "Cluster", 10, get_cluster, .naming = NAMES_CLUSTER },
    { { "Partitions", 4 }, TREE, SHELF_ASSOCIATIONS, "Partition", 10, get_text, AT(association, partition), .naming = NAMES_PARTITION },
    { { "ParentName", 1 }, TREE, SHELF_ASSOCIATIONS, "ParentName", 10, get_parent, set_lower_text, AT(association, parent), .naming = NAMES_PARENT },
    { { "Parents", 7 }, TREE, SHELF_ASSOCIATIONS, "ParentName", 10, get_parent, set_lower_text, AT(association, parent), .naming = NAMES_PARENT },
    { { "ParentID", 7 }, TREE, SHELF_ASSOCIATIONS, "ParentID", 8, .get = get_parent_id },
    { { "IDs", 1 }, TREE & ~CLUSTER, SHELF_ASSOCIATIONS, "ID", 6, .get = get_id },
    { { "IDs", 1 }, QOS, SHELF_QOS, "ID", 6, .get = get_id },
    { { "IDs", 1 }, WCKEY, SHELF_WCKEYS, "ID", 6, .get = get_id },
    { { "IDs", 1 }, TRES, NONE, "ID", 6, .get = get_tres_id },
    { { "LFT", 3 }, TREE, SHELF_ASSOCIATIONS, "LFT", 6, .get = get_left },
    { { "RGT", 3 }, TREE, SHELF_ASSOCIATIONS, "RGT", 6, .get = get_right },
    { { "Descriptions", 1 }, TREE, SHELF_ACCOUNTS, "Descr", 20, get_text, set_lower_text, AT(account, description) },
    { { "Descriptions", 1 }, QOS, SHELF_QOS, "Descr", 20, get_text, set_lower_text, AT(qos, description) },
    { { "Organizations", 1 }, TREE, SHELF_ACCOUNTS, "Org", 20, get_text, set_lower_text, AT(account, organization) },
    { { "Coordinators", 2 }, ACCOUNT, SHELF_ACCOUNTS, "Coord Accounts", 20, .get = get_coordinators },
    { { "Coordinators", 2 }, USER, SHELF_USERS, "Coord Accounts", 20, .get = get_coordinated, set_coordinated },
    { { "Comment", 3 }, TREE, SHELF_ASSOCIATIONS, "Comment", 20, get_text, set_text, AT(association, comment) },
    { { "AdminLevel", 2 }, TREE, SHELF_USERS, "Admin", 9, .get = get_admin_level, set_admin_level },
    { { "DefaultAccount", 8 }, TREE, SHELF_USERS, "Def Acct", 10, get_text, set_lower_text, AT(account_user, default_account), .naming = NAMES_DEFAULT_ACCOUNT },
    { { "DefaultWCKey", 8 }, TREE, SHELF_USERS, "Def WCKey", 10, get_text, set_default_wckey, AT(account_user, default_wckey) },
    { { "DefaultQOS", 8 }, TREE, SHELF_ASSOCIATIONS, "Def QOS", 9, get_default_qos, set_lower_text, AT(association, default_qos) },
    { { "WCKeys", 1 }, USER, SHELF_USERS, "WCKey", 10, .get = get_wckeys, set_wckeys },
    { { "WCKeys", 1 }, WCKEY, SHELF_WCKEYS, "WCKey", 10, get_text, AT(wckey, name), .naming = NAMES_WCKEY },
    { { "NewName", 2 }, USER, SHELF_USERS, .set = set_new_name },
    { { "RawUsage", 4 }, TREE, SHELF_ASSOCIATIONS, .set = set_raw_usage },
    { { "RawUsage", 4 }, QOS, SHELF_QOS, .set = set_raw_usage },
    { { "Fairshare", 1 }, TREE, SHELF_ASSOCIATIONS, "Share", 9, .get = get_shares, set_shares },
    { { "Shares", 1 }, TREE, SHELF_ASSOCIATIONS, "Share", 9, .get = get_shares, set_shares },
    { { "QOSLevel", 1 }, TREE, SHELF_ASSOCIATIONS, "QOS", 20, .get = get_qos_list, set_qos_list },
    { { "QOSRaw", 4 }, TREE, SHELF_ASSOCIATIONS, "QOS_RAW", 10, .get = get_qos_ids },
    { { "QOSLevel", 1 }, QOS, SHELF_QOS, "QOS", 20, get_text, AT(qos, name), .naming = NAMES_QOS },

    LIMIT("Priority", 3, "Priority", 10, LIMIT_KIND_PRIORITY, NULL),
    LIMIT("GrpJobs", 4, "GrpJobs", 7, LIMIT_KIND_GRP_JOBS, NULL),
    LIMIT("GrpJobsAccrue", 8, "GrpJobsAccrue", 13, LIMIT_KIND_GRP_JOBS_ACCRUE, NULL),
    LIMIT("GrpSubmitJobs", 4, "GrpSubmit", 9, LIMIT_KIND_GRP_SUBMIT_JOBS, NULL),
    LIMIT("GrpWall", 4, "GrpWall", 11, LIMIT_KIND_GRP_WALL, NULL),
    LIMIT("GrpTRES", 4, "GrpTRES", 13, LIMIT_KIND_GRP_TRES, NULL),
    LIMIT("GrpTRESMins", 8, "GrpTRESMins", 13, LIMIT_KIND_GRP_TRES_MINS, NULL),
    LIMIT("GrpTRESRunMins", 8, "GrpTRESRunMins", 13, LIMIT_KIND_GRP_TRES_RUN_MINS, NULL),
    LIMIT("GrpCPUs", 4, "GrpCPUs", 8, LIMIT_KIND_GRP_TRES, "cpu"),
    LIMIT("GrpCPUMins", 7, "GrpCPUMins", 11, LIMIT_KIND_GRP_TRES_MINS, "cpu"),
    LIMIT("GrpCPURunMins", 7, "GrpCPURunMins", 13, LIMIT_KIND_GRP_TRES_RUN_MINS, "cpu"),
    LIMIT("GrpMemory", 4, "GrpMem", 7, LIMIT_KIND_GRP_TRES, "mem"),
    LIMIT("GrpNodes", 4, "GrpNodes", 8, LIMIT_KIND_GRP_TRES, "node"),
    LIMIT("MaxJobs", 4, "MaxJobs", 7, LIMIT_KIND_MAX_JOBS, NULL),
    LIMIT("MaxJobsAccrue", 8, "MaxJobsAccrue", 13, LIMIT_KIND_MAX_JOBS_ACCRUE, NULL),
    LIMIT("MaxSubmitJobs", 4, "MaxSubmit", 9, LIMIT_KIND_MAX_SUBMIT_JOBS, NULL),
    LIMIT("MaxWallDurationPerJob", 4, "MaxWall", 11, LIMIT_KIND_MAX_WALL, NULL),
    LIMIT("MaxTRESPerJob", 4, "MaxTRES", 13, LIMIT_KIND_MAX_TRES, NULL),
    LIMIT("MaxTRESPJ", 9, "MaxTRES", 13, LIMIT_KIND_MAX_TRES, NULL),
    LIMIT("MaxTRESPerNode", 11, "MaxTRESPerNode", 14, LIMIT_KIND_MAX_TRES_PER_NODE, NULL),
    LIMIT("MaxTRESPN", 9, "MaxTRESPerNode", 14, LIMIT_KIND_MAX_TRES_PER_NODE, NULL),
    LIMIT("MaxTRESMinsPerJob", 8, "MaxTRESMins", 13, LIMIT_KIND_MAX_TRES_MINS, NULL),
    LIMIT("MaxCPUsPerJob", 4, "MaxCPUs", 8, LIMIT_KIND_MAX_TRES, "cpu"),
    LIMIT("MaxCPUMinsPerJob", 7, "MaxCPUMins", 11, LIMIT_KIND_MAX_TRES_MINS, "cpu"),
    LIMIT("MaxNodesPerJob", 4, "MaxNodes", 8, LIMIT_KIND_MAX_TRES, "node"),
    LIMIT("MinPrioThreshold", 4, "MinPrioThres", 12, LIMIT_KIND_MIN_PRIO_THRESHOLD, NULL),
    QOS_LIMIT("MinTRESPerJob", 4, "MinTRES", 13, LIMIT_KIND_MIN_TRES, NULL),
    QOS_LIMIT("MinCPUsPerJob", 4, "MinCPUs", 8, LIMIT_KIND_MIN_TRES, "cpu"),
    PER_USER("MaxJobs", "MaxJobs", 9, LIMIT_KIND_MAX_JOBS, NULL),
    PER_USER("MaxJobsAccrue", "MaxJobsAccrue", 15, LIMIT_KIND_MAX_JOBS_ACCRUE, NULL),
    PER_USER("MaxSubmitJobs", "MaxSubmit", 11, LIMIT_KIND_MAX_SUBMIT_JOBS, NULL),
    PER_USER("MaxSubmit", "MaxSubmit", 11, LIMIT_KIND_MAX_SUBMIT_JOBS, NULL),
    PER_USER("MaxTRES", "MaxTRES", 13, LIMIT_KIND_MAX_TRES_PER_USER, NULL),
    PER_USER("MaxTRESRunMins", "MaxTRESRunMins", 16, LIMIT_KIND_MAX_TRES_RUN_MINS_PER_USER, NULL),
    PER_USER("MaxCPUs", "MaxCPUs", 9, LIMIT_KIND_MAX_TRES_PER_USER, "cpu"),
    PER_USER("MaxNodes", "MaxNodes", 10, LIMIT_KIND_MAX_TRES_PER_USER, "node"),
    PER_ACCOUNT("MaxJobs", "MaxJobs", 9, LIMIT_KIND_MAX_JOBS_PER_ACCOUNT, NULL),
    PER_ACCOUNT("MaxJobsAccrue", "MaxJobsAccrue", 15, LIMIT_KIND_MAX_JOBS_ACCRUE_PER_ACCOUNT, NULL),
    PER_ACCOUNT("MaxSubmitJobs", "MaxSubmit", 11, LIMIT_KIND_MAX_SUBMIT_JOBS_PER_ACCOUNT, NULL),
    PER_ACCOUNT("MaxSubmit", "MaxSubmit", 11, LIMIT_KIND_MAX_SUBMIT_JOBS_PER_ACCOUNT, NULL),
    PER_ACCOUNT("MaxTRES", "MaxTRES", 13, LIMIT_KIND_MAX_TRES_PER_ACCOUNT, NULL),
    PER_ACCOUNT("MaxTRESRunMins", "MaxTRESRunMins", 16, LIMIT_KIND_MAX_TRES_RUN_MINS_PER_ACCOUNT, NULL),

    { { "Flags", 2 }, QOS, SHELF_QOS, "Flags", 20, .get = get_flags, set_flags },
    { { "GraceTime", 3 }, QOS, SHELF_QOS, "GraceTime", 10, .get = get_grace_time, set_grace_time },
    { { "Preempt", 3 }, QOS, SHELF_QOS, "Preempt", 10, .get = get_preempt, set_preempt },
    { { "PreemptMode", 8 }, QOS, SHELF_QOS, "PreemptMode", 11, .get = get_preempt_mode, set_preempt_mode },
    { { "PreemptExemptTime", 8 }, QOS, SHELF_QOS, "PreemptExemptTime", 19, .get = get_exempt_time, set_exempt_time },
    { { "UsageFactor", 6 }, QOS, SHELF_QOS, "UsageFactor", 11, get_factor, set_factor, AT(qos, usage_factor) },
    { { "UsageThreshold", 6 }, QOS, SHELF_QOS, "UsageThres", 10, get_factor, set_factor, AT(qos, usage_threshold) },
    { { "LimitFactor", 1 }, QOS, SHELF_QOS, "LimitFactor", 11, get_factor, set_factor, AT(qos, limit_factor) },

    { { "ControlHost", 8 }, CLUSTER, NONE, "ControlHost", 15, .get = get_host },
    { { "ControlPort", 8 }, CLUSTER, NONE, "ControlPort", 12, .get = get_port },
    { { "RPC", 1 }, CLUSTER, NONE, "RPC", 5, get_fixed, .fixed = "0" },
    { { "NodeCount", 5 }, CLUSTER, NONE, "NodeCount", 9, get_size, .tres = "node" },
    { { "NodeNames", 5 }, CLUSTER, NONE, "NodeName", 20, get_fixed, .fixed = "" },
    { { "PluginIDSelect", 2 }, CLUSTER, NONE, "PluginIDSelect", 14, get_fixed, .fixed = "0" },
    { { "TRES", 2 }, CLUSTER, NONE, "TRES", 20, .get = get_size },
    { { "Classification", 3 }, CLUSTER, SHELF_ACCOUNTS, "Class", 9, get_text, set_classification, AT(account, classification) },
    { { "Flags", 2 }, CLUSTER, NONE, "Flags", 20, get_fixed, .fixed = "" },
    { { "Names", 1 }, FEDERATION, NONE, "Name", 10, get_federation, .naming = NAMES_FEDERATION },
    { { "Federations", 1 }, FEDERATION, NONE, "Federation", 10, get_federation, .naming = NAMES_FEDERATION },
    { { "Clusters", 1 }, FEDERATION, NONE, "Cluster", 10, .get = get_member, .verb = FEDERATION_VERB_SEAT },
    { { "Federation", 3 }, CLUSTER, NONE, "Federation", 10, .get = get_federation, .verb = FEDERATION_VERB_SEAT },
    { { "IDs", 1 }, CLUSTER, NONE, "ID", 6, .get = get_member_id },
    { { "IDs", 1 }, FEDERATION, NONE, "ID", 2, .get = get_member_id },
    { { "Index", 2 }, FEDERATION, NONE, "ID", 2, .get = get_member_id },
    { { "Features", 3 }, CLUSTER | FEDERATION, NONE, "Features", 20, .get = get_features, .verb = FEDERATION_VERB_SET_FEATURES },
    { { "FedState", 4 }, CLUSTER | FEDERATION, NONE, "FedState", 12, .get = get_fed_state, .verb = FEDERATION_VERB_SET_STATE },
    { { "FedStateRaw", 9 }, CLUSTER | FEDERATION, NONE, "FedStateRaw", 11, .get = get_fed_state_number },
    { { "Type", 1 }, TRES, NONE, "Type", 8, .get = get_tres_type },
    { { "Problem", 3 }, ENTITY_PROBLEM, NONE, "Problem", 40, .get = get_problem },
    { { "TimeStamp", 1 }, CHANGE, NONE, "Time", 19, .get = get_transaction_time },
    { { "Actions", 4 }, CHANGE, NONE, "Action", 20, get_transaction, AT(transaction, action) },
    { { "Actors", 4 }, CHANGE, NONE, "Actor", 10, get_transaction, AT(transaction, actor) },
    { { "Where", 1 }, CHANGE, NONE, "Where", 20, get_transaction, AT(transaction, where) },
    { { "Info", 1 }, CHANGE, NONE, "Info", 20, get_transaction, AT(transaction, info) },
    { { "Accounts", 1 }, CHANGE, NONE, "Account", 10, get_transaction, AT(transaction, where) },
    { { "Users", 1 }, CHANGE, NONE, "User", 10, get_transaction, AT(transaction, where) },
};
// clang-format on

const struct attribute *attribute_find(enum entity entity, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if ((attributes[i].entities & entity) && keyword_matches(&attributes[i].keyword, word))
            return &attributes[i];
    return NULL;
}

const struct attribute *attribute_at(size_t index)
{
    return index < COUNT_OF(attributes) ? &attributes[index] : NULL;
}

void attributes_print_help(void)
{
    static const struct {
        enum entity entity;
        const char *name;
    } groups[] = { { ENTITY_USER, "accounts, users and associations" }, { ENTITY_QOS, "a QOS" } };
    enum { LINE = 78 };
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        printf("\nKeys and fields of %s:\n ", groups[group].name);
        int column = 0;
        for (size_t i = 0; i < COUNT_OF(attributes); i++) {
            if (!(attributes[i].entities & groups[group].entity))
                continue;
            if (column + (int)strlen(attributes[i].keyword.name) >= LINE)
                column = printf("\n ");
            column += printf(" %s", attributes[i].keyword.name);
        }
        putchar('\n');
    }
}

const char *attribute_text(const struct subject *subject, const struct attribute *attribute,
                           struct buffer *scratch)
{
    scratch->size = 0;
    if (attribute->get && (attribute->shelf == NONE || subject->of[attribute->shelf]))
        attribute->get(subject, attribute, scratch);
    return buffer_text(scratch);
}

int clause_apply(const struct subject *subject, const struct clause *clause, struct error *error)
{
    const struct attribute *attribute = clause->attribute;
    setter *set = attribute->set;
    if (!set)
        return fail(error, ERROR_CODE_INVALID,
                    "%s cannot be set; to choose by it, put it after where",
                    attribute->keyword.name);
    if (clause->sign && set != set_qos_list && set != set_flags && set != set_preempt &&
        set != set_wckeys && set != set_coordinated)
        return fail(error, ERROR_CODE_INVALID,
                    "%s is no list, so it takes neither += nor -=", attribute->keyword.name);
    if (!subject->of[attribute->shelf])
        return 0;
    subject->of[attribute->shelf]->changed |= set != set_raw_usage;
    return set(subject, clause, error) < 0
               ? fail_within(error, "Invalid value for %s", attribute->keyword.name)
               : 0;
}

struct subject subject_of(struct edit *edit, struct entry *entry)
{
    struct subject subject = { .edit = edit };
    subject.of[entry->shelf] = entry;
    if (entry->shelf == SHELF_WCKEYS)
        subject.of[SHELF_USERS] = book_find_even_deleted(
            &edit->book, SHELF_USERS, &(struct account_user){ .name = entry->wckey->user });
    if (entry->shelf != SHELF_ASSOCIATIONS)
        return subject;
    subject.of[SHELF_ACCOUNTS] = book_find_even_deleted(
        &edit->book, SHELF_ACCOUNTS, &(struct account){ .name = entry->association->account });
    subject.of[SHELF_USERS] = book_find_even_deleted(
        &edit->book, SHELF_USERS, &(struct account_user){ .name = entry->association->user });
    return subject;
}

struct name_list names_in(struct edit *edit, const char *list)
{
    struct name_list names;
    names.items =
        text_split(&edit->book.arena, lower_case(list, &edit->book.arena), ',', &names.count);
    return names;
}

void names_add_text(struct name_list names, struct buffer *out)
{
    for (size_t i = 0; i < names.count; i++)
        buffer_printf(out, "%s%s", i ? "," : "", names.items[i]);
}
