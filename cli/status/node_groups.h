/* The rows of sinfo: nodes that look the same in the chosen columns. */
#pragma once

#include "cli/columns/column.h"

struct node_group {
    const struct partition *partition; /* the first that any of them is in */
    size_t partition_position;         /* in the settings */
    const struct node *node;           /* one of them; NULL in a partition that has none to show */
    const struct node **members;       /* by name */
    size_t count;
    const char *cluster; /* NULL unless -M or a federation is shown */
};

/* The traits of sinfo's columns. A column without any sums up its nodes. */
enum {
    PARTS_GROUPS = 1 << 0,       /* nodes that differ in it are never in one group */
    PARTS_EXACT_GROUPS = 1 << 1, /* likewise under --exact; otherwise it shows a range */
    NAMES_PARTITION = 1 << 2,    /* a partition has a row even if it has no nodes to show */
};

extern const struct column_table sinfo_columns;

json_t *node_group_json(const void *group);

struct grouping {
    const struct column **columns; /* those that are shown */
    size_t column_count;
    bool exact;
    bool each_node; /* a group for each node in each of its partitions */
};

/* A zeroed one is empty. */
struct node_groups {
    struct node_group *groups;
    size_t count;
};

/* Groups the page's nodes in the page's partitions; the page is borrowed. */
struct node_groups node_groups_make(const struct node_page *page, const struct grouping *grouping);
void node_groups_release(struct node_groups *groups);
