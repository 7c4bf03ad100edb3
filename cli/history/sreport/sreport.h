/* What the reports of sreport share. */
#pragma once

#include "cli/control/sacctmgr/edit.h"
#include "cli/history/bookings.h"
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
    struct breadth breadth;
    const struct time_unit *unit;
    enum delimiting delimiting;
    enum notation notation;
    bool no_header, quiet;
};

/* What was asked, and one cluster's part of the answer. */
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
    struct use_sheet sums;
    struct bookings bookings;
    bool is_partial;
};

/* The clusters of one table. */
struct report_set {
    struct report **items;
    size_t count;
    const char *federation; /* the name under which they are summed; NULL to list them apart */
};

/* Those that share their lines, from this one on. */
static inline struct report_set report_group(struct report_set set, size_t first)
{
    return set.federation ? set : (struct report_set){ set.items + first, 1, NULL };
}

/* Adds the sums of the others to those of the first. A TRES that it does not count is left out. */
void report_group_sum(struct report_set group);
int report_tres_place(const struct report *report, const char *tres); /* in its query, or -1 */

struct report_maker {
    int (*gather)(struct report *report, struct error *error); /* for each cluster, side by side */
    int (*print)(struct report_set set, struct error *error);
};

extern const struct report_maker report_utilization, report_reservations, report_owners,
    report_sizes;
