/* What the reports of sreport share. */
#pragma once

#include "cli/control/sacctmgr/edit.h"
#include "cli/history/past.h"
#include "cli/status/listing.h"
#include "cli/status/ruled.h"

struct time_unit {
    struct keyword keyword;
    const char *title;
    uint32_t seconds; /* zero for none */
    bool with_percent;
};

/* Bits, so that a condition can name the reports that have it. */
enum report_subject {
    CLUSTER_UTILIZATION = 1 << 0,
    ACCOUNTS_BY_USER = 1 << 1,
    USERS_BY_ACCOUNT = 1 << 2,
    USERS_BY_WCKEY = 1 << 3,
    WCKEYS_BY_USER = 1 << 4,
    TOP_USERS = 1 << 5,
    SIZES_BY_ACCOUNT = 1 << 6,
    SIZES_BY_WCKEY = 1 << 7,
    SIZES_BY_BOTH = 1 << 8,
    RESERVATIONS = 1 << 9,
};

/* These last from one command to the next. */
struct report_style {
    struct word_list clusters, tres;
    const struct time_unit *unit;
    enum delimiting delimiting;
    bool no_header, quiet;
};

struct report {
    struct report_style style;
    enum report_subject kind;
    struct client *client;
    struct arena *arena;

    struct moment start, end;
    struct word_list format, accounts, users, wckeys, names, partitions, grouping;
    struct id_list groups;
    struct ref_list jobs;
    const char *nodes;
    uint32_t top_count;
    bool tree, groups_accounts, is_flat, accounts_are_parents, counts_jobs;

    struct edit books;      /* the cluster's accounts and TRES */
    struct use_query query; /* with the window and the TRES */
    const struct period_page *periods;
    bool is_partial;
};

/* Each prints its report. */
typedef int report_maker(struct report *report, struct error *error);
report_maker report_utilization, report_reservations, report_owners, report_sizes;
