/* -M, --clusters and SLURM_CLUSTERS: which clusters a command is meant for. */
#pragma once

#include "broker/local/client.h"
#include "cli/command/options.h"

/* The row of an option table, for a struct word_list at this offset. */
#define CLUSTERS_OPTION(offset_)                                                              \
    {                                                                                         \
        .name = "clusters", .letter = 'M', .argument = "LIST", .variables = "SLURM_CLUSTERS", \
        .read = read_words, .offset = (offset_), .help = "this cluster's name, or all",       \
        .limited = ONE_CLUSTER                                                                \
    }

/* Fails unless some name is that of this cluster, or `all`; other names are reported and passed
 * over, as in Slurm. An empty list passes, and costs no request. */
int clusters_check(struct client *client, const struct word_list *names, struct error *error);
/* The same, where a reply has already told this cluster's name. */
int clusters_check_known(const char *local, const struct word_list *names, struct error *error);

/* The line that listings print above each cluster's part, if clusters were named. */
void clusters_print_title(const char *cluster, const struct word_list *names);
