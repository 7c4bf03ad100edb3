/* What is kept while slurm.conf is read. A line may name nodes that are declared further down, so
 * lines that name nodes are resolved at the end. */
#pragma once

#include "schemas/settings/keys.h"

#include <uthash.h>

struct node_line {
    const char *names, *hostnames, *addresses, *ports;
    struct node_declaration node; /* in its hardware, sockets are per board and zero is not given */
    uint32_t boards;
    struct place place;
};

struct declared_node {
    struct node_declaration node;
    uint32_t index;
    struct place place;
    bool deleted; /* by scontrol: it is no node, but lines may still name it */
    UT_hash_handle hh;
};

struct node_set {
    const char *name, *nodes, *feature;
    struct place place;
};

struct partition_line {
    struct partition partition;
    struct place place;
};

struct reading {
    struct settings *settings;
    struct sources sources;
    struct place *set_at; /* for each of cluster_keys; no file if it has not been set */
    const char **set_to;  /* likewise, as it was written */

    struct node_line node_defaults;
    struct declared_node *nodes; /* by name, and linked in the order of the file */
    struct node_line *down_lines;
    size_t down_line_count;
    struct node_set *node_sets;
    size_t node_set_count;
    size_t names_resolved;

    struct partition partition_defaults;
    struct partition_line *partition_lines;
    size_t partition_line_count;

    struct arena scratch;
};

int read_node_line(struct reading *reading, const struct line *line, struct error *error);
int read_down_line(struct reading *reading, const struct line *line, struct error *error);
int read_node_set_line(struct reading *reading, const struct line *line, struct error *error);
int read_partition_line(struct reading *reading, const struct line *line, struct error *error);

/* After the last line, and before the rest is finished. */
int read_amendments(struct reading *reading, const struct settings_version *version,
                    struct error *error);
int amend_nodes(struct reading *reading, enum amendment_kind kind, const struct line *line,
                struct error *error);
int amend_partition(struct reading *reading, enum amendment_kind kind, const struct line *line,
                    struct error *error);

int finish_nodes(struct reading *reading, struct error *error);
int check_node_sets(struct reading *reading, struct error *error);   /* a part of that */
int finish_partitions(struct reading *reading, struct error *error); /* after the nodes */
/* Reads the gres.conf beside the file, if there is a path. It comes after the nodes. */
int finish_gres(struct reading *reading, const char *conf_path, struct error *error);
void forget_nodes(struct reading *reading);

struct declared_node *find_node(const struct reading *reading, const char *name); /* or NULL */
int node_index(const struct reading *reading, const char *name); /* in settings->nodes; or -1 */

/* Places in settings->nodes, rising and without repeats. */
struct node_indices {
    uint32_t *items; /* for free() */
    size_t count;
};

/* The text may hold host lists, names of NodeSets and ALL. */
int resolve_nodes(struct reading *reading, const char *text, struct node_indices *out,
                  struct error *error);

/* A memory setting is by CPU or by node. If both are set the second holds, with a warning. */
void settle_memory(struct settings *settings, struct place place, const char *stem,
                   uint64_t *per_cpu, const uint64_t *per_node);

struct place place_of(const struct reading *reading, const char *cluster_key);
/* When the cluster's TRES are known. */
int finish_priority(struct reading *reading, struct error *error);
