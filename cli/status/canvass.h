/* Reads a listing from this cluster, from those that -M names, or from the whole federation. */
#pragma once

#include "broker/local/client.h"
#include "cli/command/options.h"

struct breadth {
    bool federation, local, sibling;
};

/* Rows of an option table, for a struct breadth at that offset. The prefix is of their variables.
 */
#define BREADTH_OPTION(word, variable, at, text)                        \
    {                                                                   \
        .name = #word, .variables = (variable), .read = read_flag,      \
        .offset = (at) + offsetof(struct breadth, word), .help = (text) \
    }
#define FEDERATION_OPTION(prefix, at)                    \
    BREADTH_OPTION(federation, prefix "_FEDERATION", at, \
                   "the whole federation, if this cluster is in one")
#define LOCAL_OPTION(prefix, at) BREADTH_OPTION(local, prefix "_LOCAL", at, "this cluster alone")
#define SIBLING_OPTION(prefix, at)                 \
    BREADTH_OPTION(sibling, prefix "_SIBLING", at, \
                   "the federation, with each cluster's copy of a job")

/* One cluster's part. */
struct source {
    struct canvass *canvass;
    const char *cluster;   /* NULL if this cluster is read alone */
    struct client *client; /* while it is being read */
    bool is_own;
    bool has_failed;
    struct error error;
    void *found; /* the reader's */
    struct arena arena;
};

/* Readers run side by side. */
typedef int source_reader(struct source *source, void *context, struct error *error);

struct canvass {
    struct client *client;
    struct word_list clusters; /* -M, which goes before all else */
    struct breadth breadth;
    source_reader *read;
    void (*release)(void *found); /* may be NULL */
    void *context;
    /* Most commands are for one cluster, and finding that out costs a request. With this the reader
     * is given this cluster at once, and says by canvass_widen if the federation is wanted. */
    bool begins_at_home;

    bool follows_jobs;
    struct source **sources; /* in order of name */
    size_t count;
    const char *federation; /* its name, if those are its members */
    struct arena arena;
};

#define SCOPED_CANVASS(name, ...) OWNED(canvass_release) struct canvass name = { __VA_ARGS__ }
#define FOR_EACH_SOURCE(each, canvass)                                                          \
    for (struct source *const *each##_at = (canvass)->sources, *each;                           \
         each##_at && each##_at < (canvass)->sources + (canvass)->count && (each = *each##_at); \
         each##_at++)

/* Members of a federation that cannot be read are named on stderr, and left out. Clusters that -M
 * names stay among the sources with their errors. Fails if no other than this cluster was named,
 * and that fails. */
int canvass_take(struct canvass *canvass, struct error *error);
void canvass_release(struct canvass *canvass);

/* These do nothing after --local or -M, and return whether other clusters may yet be read. The
 * first is as --federation. The second asks the other members only for the federated jobs that the
 * filter names, if it names any. */
bool canvass_widen(struct canvass *canvass);
bool canvass_follow_jobs(struct canvass *canvass, const struct job_filter *filter);
bool job_id_is_federated(uint32_t id);

bool canvass_merges(const struct canvass *canvass);         /* a federation, without --sibling */
struct source *canvass_home(const struct canvass *canvass); /* this cluster, or else the first */
/* Reports the errors of those that -M names, and returns the exit status. */
int canvass_report_failures(const struct canvass *canvass);

/* A copy for that cluster, with the uids that the same users have there; NULL with the error. */
struct job_filter *source_filter(struct source *source, const struct job_filter *filter,
                                 struct error *error);
