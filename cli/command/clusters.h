/* -M, --clusters and SLURM_CLUSTERS: which clusters a command is meant for. */
#pragma once

#include "broker/local/client.h"
#include "cli/command/options.h"

/* The row of an option table, for a struct word_list at this offset. */
#define CLUSTERS_OPTION(offset_)                                                              \
    {                                                                                         \
        .name = "clusters", .letter = 'M', .argument = "LIST", .variables = "SLURM_CLUSTERS", \
        .read = read_words, .offset = (offset_), .help = "ask these linked clusters, or all"  \
    }

struct cluster_choice {
    const char *home;
    const struct link_status *clusters; /* in order of name */
    size_t count;
};

/* The clusters that the names mean, among this one and those linked with it. Other names are
 * reported and passed over, as in Slurm, unless there are no others. The client is then at home. */
int clusters_choose(struct client *client, const struct word_list *names, struct arena *arena,
                    struct cluster_choice *out, struct error *error);

/* For a command that takes one cluster: sends this client's requests there, and those of any later
 * one. An empty list changes nothing. */
int clusters_enter(struct client *client, const struct word_list *names, struct error *error);
void clusters_leave(struct client *client);

/* Calls `visit` with the client at each cluster in turn, or once if the list is empty. Of several,
 * one that fails is reported and the rest go on. Returns -1, or how many were reported. */
typedef int cluster_visitor(void *context, struct error *error);
int clusters_visit(struct client *client, const struct word_list *names, cluster_visitor *visit,
                   void *context, struct error *error);

/* Turns this host's uids into those that the same names have in the cluster that the client asks.
 * At home it does nothing. */
int clusters_match_uids(struct client *client, const uint32_t **uids, size_t count,
                        struct arena *arena, struct error *error);
int clusters_match_users(struct client *client, struct job_filter *filter, struct arena *arena,
                         struct error *error);

/* The line that listings print above each cluster's part, if clusters were named. */
void clusters_print_title(const char *cluster, const struct word_list *names);

/* Of the cluster that the client asks, where no reply has told it. NULL if that does not answer. */
const char *clusters_ask_name(struct client *client, struct arena *arena);
