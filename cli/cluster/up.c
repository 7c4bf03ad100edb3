/* sluice up: start a cluster on this machine, or those of its daemons that have died. */
#include "cli/cluster/ask.h"
#include "cli/cluster/conf.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/folder.h"
#include "cli/cluster/peering.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "schemas/base/quote.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct up_options {
    const char *dir, *conf, *peer;
    uint32_t nodes;
    bool standby;
};

static const struct option_row rows[] = {
    FOLDER_OPTION(struct up_options),
    { .name = "conf",
      .argument = "FILE",
      .read = read_text,
      .offset = offsetof(struct up_options, conf),
      .help = "take nodes, partitions and policy from this slurm.conf" },
    { .name = "nodes",
      .argument = "N",
      .read = read_count,
      .offset = offsetof(struct up_options, nodes),
      .help = "make nodes n1 to nN, each of which claims this machine's CPUs and memory" },
    { .name = "standby",
      .read = read_flag,
      .offset = offsetof(struct up_options, standby),
      .help = "add a standby controller, as a second SlurmctldHost does" },
    { .name = "peer",
      .argument = "FOLDER",
      .read = read_text,
      .offset = offsetof(struct up_options, peer),
      .help =
          "link with the local cluster in this folder and with its peers, for -M and federations" },
};

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nStart a cluster on this machine, by default with the machine as its one "
             "node.\nIn a folder that has a cluster, start the daemons that are not running.",
};

static int read_live_conf(const char *folder, struct conf *out, struct error *error)
{
    FREED char *path = xasprintf("%s/" FOLDER_CONF, folder);
    return conf_read(path, out, error);
}

/* Stops the daemons of nodes that the settings no longer have. */
static int stop_retired(const struct cluster *before, const struct cluster *now,
                        struct error *error)
{
    for (size_t i = before->first_node; i < before->count; i++) {
        size_t found = 0; /* searched for from its old place, where it mostly still is */
        while (found < now->count &&
               !text_equal(now->members[(i + found) % now->count].stem, before->members[i].stem))
            found++;
        if (found == now->count && daemons_stop(&before->members[i], 1, error) < 0)
            return -1;
    }
    return 0;
}

static void announce(const struct up_options *options, const struct cluster *cluster,
                     const char *name, size_t started)
{
    struct arena *arena = cluster->arena;
    FREED char *barrier = geteuid() == 0 ? folder_barrier(cluster->folder) : NULL;
    if (barrier)
        report_warning("other users cannot enter %s, so only root can use this cluster", barrier);
    FREED char *weak = geteuid() == 0 ? folder_weak_parent(cluster->folder) : NULL;
    if (weak)
        report_warning("whoever can write to %s can replace this cluster's files, and so act as "
                       "root; keep it beneath folders that are root's alone",
                       weak);
    size_t nodes = cluster->count - cluster->first_node;
    printf("Cluster %s is up in %s, with %zu node%s%s", name, cluster->folder, nodes,
           nodes == 1 ? "" : "s", cluster->has_standby ? " and a standby controller" : "");
    if (started < cluster->count) {
        printf("; %zu of its %zu daemons had to be started.\n", started, cluster->count);
        return;
    }
    const char *program = shell_quote(arena, program_invocation_name);
    const char *where =
        options->dir ? arena_printf(arena, " --dir %s", shell_quote(arena, cluster->folder)) : "";
    printf(".\n  Use it:   eval \"$(%s env%s)\"\n  Stop it:  %s down%s\n", program, where, program,
           where);
}

/* New settings replace the live ones only while nothing runs by those. */
static int settle_conf(struct conf *conf, const struct cluster *before, struct error *error)
{
    if (!daemons_running(before->members, before->count) ||
        !folder_has(before->folder, FOLDER_CONF))
        return conf_install(conf, before->folder, error);
    if (conf_is_live(conf, before->folder))
        return 0;
    report_warning("the running cluster keeps %s/" FOLDER_CONF "; to change settings, edit that "
                   "and run scontrol reconfigure",
                   before->folder);
    conf_release(conf);
    return read_live_conf(before->folder, conf, error);
}

/* The controller has the last word: scontrol may have created nodes, and the file may be ahead of
 * it or bad. */
static int follow_controller(struct cluster *cluster, const char **name, size_t *started,
                             struct error *error)
{
    const struct node_page *page =
        member_list_nodes(&cluster->members[MEMBER_BROKER], cluster->arena, error);
    if (!page)
        return -1;
    *name = page->cluster;
    struct hostlist nodes = { ARENA_NEW(cluster->arena, const char *, page->nodes_count),
                              page->nodes_count };
    bool is_same = cluster->first_node + nodes.count == cluster->count;
    for (size_t i = 0; i < nodes.count; i++) {
        nodes.names[i] = page->nodes[i].name;
        is_same = is_same && text_equal(nodes.names[i],
                                        cluster->members[cluster->first_node + i].passport.name);
    }
    if (is_same)
        return 0;
    struct cluster before = *cluster;
    size_t more;
    if (cluster_from_names(cluster, nodes, error) < 0 ||
        stop_retired(&before, cluster, error) < 0 || cluster_start(cluster, &more, error) < 0)
        return -1;
    *started = MIN(*started + more, cluster->count);
    return 0;
}

/* The nodes of the file, and for now any others whose daemons run. Without settings, the roster's.
 */
static int choose_members(const struct settings *settings, const struct cluster *before,
                          struct cluster *cluster, struct error *error)
{
    size_t declared = settings ? settings->node_count : 0;
    const char **names = ARENA_NEW(cluster->arena, const char *, declared + before->count);
    struct hostlist nodes = { names, declared };
    struct hostlist sorted = { ARENA_NEW(cluster->arena, const char *, declared), declared };
    for (size_t i = 0; i < declared; i++)
        names[i] = sorted.names[i] = settings->nodes[i].name;
    hostlist_sort(&sorted);
    for (size_t i = before->first_node; i < before->count; i++) {
        const char *name = before->members[i].passport.name;
        if (!settings ||
            (!hostlist_sorted_has(&sorted, name) && daemons_running(&before->members[i], 1)))
            names[nodes.count++] = name;
    }
    return cluster_from_names(cluster, nodes, error);
}

/* A running cluster can do without its file, since its controller has stored the settings. */
static int read_conf(const struct up_options *options, const char *folder, bool keeps_conf,
                     struct conf *conf, struct error *error)
{
    if (!keeps_conf)
        return options->conf ? conf_read(options->conf, conf, error)
                             : conf_invent(options->nodes, conf, error);
    if (read_live_conf(folder, conf, error) == 0)
        return 0;
    SCOPED_ARENA(arena);
    struct cluster known = { .folder = folder, .arena = &arena };
    struct error ignored;
    if (cluster_from_roster(&known, &ignored) < 0 || !daemons_running(known.members, known.count))
        return -1;
    report_warning("%s; the cluster goes on with its stored settings", error->message);
    conf_release(conf);
    return 0;
}

static int up(const struct up_options *options, struct arena *arena, struct error *error)
{
    if (options->conf && options->nodes)
        return fail(error, ERROR_CODE_INVALID,
                    "--conf and --nodes both say which nodes there are; give only one");
    const char *folder = folder_locate(options->dir, geteuid(), arena, error);
    if (!folder)
        return -1;

    OWNED(conf_release) struct conf conf = { 0 };
    bool keeps_conf = !options->conf && !options->nodes && folder_has(folder, FOLDER_CONF);
    if (read_conf(options, folder, keeps_conf, &conf, error) < 0 ||
        (conf.settings && cluster_check_names(conf.settings, error) < 0))
        return -1;
    for (size_t i = 0; conf.settings && i < conf.settings->warning_count; i++)
        report_warning("%s", conf.settings->warnings[i]);

    struct cluster peer = { .arena = arena };
    if (options->peer && peering_find(options->peer, folder, conf.settings, &peer, error) < 0)
        return fail_within(error, "--peer");
    if (folder_create(folder, error) < 0)
        return -1;
    OWNED(close_fd) int lock = folder_lock(folder, error);
    struct cluster before = { .folder = folder, .arena = arena }, cluster = before;
    if (lock < 0 || cluster_from_roster(&before, error) < 0 ||
        (!keeps_conf && settle_conf(&conf, &before, error) < 0))
        return -1;
    cluster.has_standby = options->standby || (conf.settings && conf.settings->standby.host);
    if (choose_members(conf.settings, &before, &cluster, error) < 0)
        return -1;
    size_t started;
    const char *name;
    if (cluster_start(&cluster, &started, error) < 0 ||
        follow_controller(&cluster, &name, &started, error) < 0)
        return -1;
    announce(options, &cluster, name, started);
    return options->peer ? peering_link(&cluster, name, &peer, error) : 0;
}

int up_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct up_options options = { 0 };
    struct error error;
    umask(022);
    if (folder_read_options(&table, &options, argc, argv, &arena, &error) < 0 ||
        up(&options, &arena, &error) < 0)
        return report_failure(&error);
    return 0;
}
