/* What squeue, sinfo and sacct have in common: some options, and the way that they print. */
#pragma once

#include "cli/columns/document.h"
#include "cli/columns/layout.h"
#include "cli/columns/sort.h"
#include "cli/command/clusters.h"
#include "cli/status/canvass.h"

struct format_choice {
    const char *text; /* NULL if none was chosen */
    layout_parser *parse;
};

struct listing_options {
    struct word_list clusters;
    struct breadth breadth;
    struct format_choice format;
    const char *sort;
    enum notation notation;
    struct units units;
    uint32_t interval, verbose;
    bool no_header, is_long, help_format;
};

struct id_list {
    uint32_t *ids;
    size_t count;
};

struct state_list {
    enum job_state *states;
    size_t count;
    bool all;
};

struct moment {
    int64_t time;
    bool set;
};

struct ref_list {
    struct job_ref *refs;
    size_t count;
};

/* -j and -s may have their list as the next word, which getopt leaves among the operands. */
struct chosen_jobs {
    struct ref_list list;
    bool list_follows, steps;
};

/* In the initializer of a message: a list and its count. */
#define LIST_FIELD(name, items, count) .name = (items), .name##_count = (count)
#define WORDS_FIELD(name, list) LIST_FIELD(name, (list).words, (list).count)

option_reader read_letter_format, read_named_format; /* struct format_choice */
option_reader read_users, read_groups; /* struct id_list: names or numbers, added to any before */
option_reader read_me;                 /* struct id_list: adds the caller */
option_reader read_job_states;         /* struct state_list, replacing any before */
option_reader read_job_refs;           /* struct ref_list, added to any before */
option_reader read_jobs;               /* struct chosen_jobs */
/* They end with NULL, and are an error unless an option has left its list to them. */
int read_job_operands(const struct option_parser *parser, struct chosen_jobs *jobs, char **operands,
                      struct error *error);
option_reader read_past_moment;  /* struct moment: one in the past */
option_reader read_hosts;        /* const char *: a folded list */
option_reader read_all_clusters; /* struct word_list */

/* Like options_read, but a format from a variable gives way to --long on the command line. */
int listing_read_options(const struct option_parser *parser, struct listing_options *options,
                         int argc, char **argv, struct error *error);

/* The chosen format, or else the default, which is in letters. */
int listing_parse_format(const struct listing_options *options, const char *default_format,
                         const struct column_table *table, struct layout *layout,
                         struct arena *arena, struct error *error);

/* The lines above the headings of squeue and sinfo: the date and the cluster, where called for. */
void listing_print_title(const struct listing_options *options, const char *cluster);

struct row_set {
    const void *rows;
    size_t count, row_size;
};

/* Sorts the rows, and prints them under their headings or adds them to a document with that key. */
void listing_print(const struct listing_options *options, struct layout *layout,
                   const struct sort_order *order, struct row_set rows);
void listing_print_document(const struct listing_options *options, const char *key,
                            const char *cluster, json_t *(*row_json)(const void *row),
                            const struct sort_order *order, struct row_set rows);

/* For -M: the title above one cluster's part, with an empty line after the part before. */
void listing_print_part_title(const struct listing_options *options, const struct source *source);

/* Calls `show` once, or with --iterate until it fails. Returns its last exit status. */
int listing_repeat(const struct listing_options *options, int (*show)(void *context),
                   void *context);

/* Reports as `slurm_load_jobs error: ...`, which programs look for, and returns 1. */
int report_load_failure(const char *what, const struct error *error);
