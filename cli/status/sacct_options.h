/* The command line of sacct, and the query that it amounts to. */
#pragma once

#include "cli/status/listing.h"
#include "cli/status/ruled.h"

struct bounds {
    uint32_t least, most; /* 0 is no bound */
};

struct sacct_options {
    struct listing_options listing;
    struct word_list fields;
    const char *delimiter;
    enum delimiting delimiting;
    bool allocations, each_task, truncate, expand_patterns, local_uid, scripts, environments;

    /* The controller applies these, through the query. */
    struct ref_list jobs;
    struct id_list users, groups;
    struct word_list accounts, partitions, names, qos, wckeys;
    struct state_list states;
    const char *nodes;
    struct moment since, until;
    bool all_users, duplicates;
    enum choice whole_hetjob;
    struct job_filter filter;
    struct history_query query;

    /* sacct_accepts applies these. */
    struct word_list constraints, reasons, starters;
    struct id_list associations;
    bool only_ended;
    struct bounds node_count, cpu_count, time_limit;
};

/* The options must stay where they are, since the query points into them. */
int sacct_options_read(struct sacct_options *options, int argc, char **argv, struct arena *arena,
                       struct error *error);

bool sacct_accepts(const struct sacct_options *options, const struct job *job);
