/* What sacctmgr can show, select by and set: one row of one table for each. */
#pragma once

#include "cli/control/sacctmgr/edit.h"

/* Words without a value. */
enum option {
    WITH_ASSOCIATIONS = 1 << 0,
    WITH_COORDINATORS = 1 << 1,
    WITH_DELETED = 1 << 2,
    WITH_SUB_ACCOUNTS = 1 << 3,
    WITH_RAW_QOS = 1 << 4,
    WITH_FEDERATION = 1 << 5,
    WITHOUT_LIMITS = 1 << 6,
    WITHOUT_PARENT_LIMITS = 1 << 7,
    WITHOUT_PARENT = 1 << 8,
    ONLY_DEFAULTS = 1 << 9,
    AS_TREE = 1 << 10,
};

/* One line of a listing, or one thing to change. */
struct subject {
    struct edit *edit;
    unsigned options;
    struct entry *of[SHELF_COUNT]; /* those that it has */
    const struct transaction *transaction;
    const char *tres, *problem;
    const struct federation_info *federation;
    const struct member_info *member; /* of a cluster, or of a federation's line for one */
    const char *address;              /* of that cluster's controller */
};

struct clause {
    const struct attribute *attribute;
    const char *value;
    int sign;
};

/* These are called only if the subject has the attribute's shelf. */
typedef void getter(const struct subject *subject, const struct attribute *attribute,
                    struct buffer *out);
typedef int setter(const struct subject *subject, const struct clause *clause, struct error *error);

/* The keys that `add` reads by itself. */
enum naming {
    NAMES_NOTHING,
    NAMES_ACCOUNT,
    NAMES_USER,
    NAMES_QOS,
    NAMES_WCKEY,
    NAMES_CLUSTER,
    NAMES_FEDERATION,
    NAMES_PARTITION,
    NAMES_PARENT,
    NAMES_DEFAULT_ACCOUNT
};

struct attribute {
    struct keyword keyword;
    unsigned entities;
    enum shelf shelf;    /* SHELF_COUNT if it needs none */
    const char *heading; /* NULL if it cannot be shown */
    int width;
    getter *get;
    setter *set;
    enum naming naming;
    size_t offset; /* of its field, for the getters and setters that several share */
    enum limit_kind limit;
    const char *tres;          /* if it stands for one TRES of the limit */
    const char *fixed;         /* for get_fixed */
    enum federation_verb verb; /* that sets it, if it is in the chart of federations; else zero */
};

const struct attribute *attribute_find(enum entity entity, const char *word); /* or NULL */
const struct attribute *attribute_at(size_t index); /* NULL after the last */
void attributes_print_help(void);

const char *attribute_text(const struct subject *subject, const struct attribute *attribute,
                           struct buffer *scratch);
/* Passes over a clause whose shelf the subject lacks. */
int clause_apply(const struct subject *subject, const struct clause *clause, struct error *error);

struct subject subject_of(struct edit *edit, struct entry *entry); /* with its account and user */

/* Lower case, without the empty ones. A NULL follows the last. */
struct name_list names_in(struct edit *edit, const char *list);
void names_add_text(struct name_list names, struct buffer *out);

/* With or without those that it inherits, as the options say. */
struct limit_list limits_shown(const struct subject *subject, const struct attribute *attribute);

getter get_text, get_id, get_account, get_admin_level, get_shares, get_limit, get_qos_list,
    get_qos_ids, get_default_qos, get_parent, get_parent_id, get_left, get_right, get_coordinated,
    get_coordinators, get_wckeys, get_flags, get_preempt, get_preempt_mode, get_grace_time,
    get_exempt_time, get_factor, get_cluster, get_size, get_tres_type, get_tres_name, get_tres_id,
    get_problem, get_transaction, get_transaction_time, get_fixed;
getter get_federation, get_member, get_member_id, get_features, get_fed_state, get_fed_state_number,
    get_host, get_port;
setter set_text, set_lower_text, set_admin_level, set_shares, set_limit, set_qos_list,
    set_default_wckey, set_wckeys, set_coordinated, set_new_name, set_classification, set_raw_usage,
    set_flags, set_preempt, set_preempt_mode, set_grace_time, set_exempt_time, set_factor;
