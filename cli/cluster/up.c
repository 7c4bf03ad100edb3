/* sluice up: start a cluster on this machine, or those of its daemons that have died. */
#include "cli/cluster/conf.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/folder.h"
#include "cli/cluster/quote.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct up_options {
    const char *dir, *conf;
    uint32_t nodes;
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
    { .name = "standby", .unsupported = "a standby controller is not built yet" },
    { .name = "peer",
      .argument = "FOLDER",
      .unsupported = "links between clusters are not built yet" },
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
    for (size_t i = MEMBER_NODE; i < before->count; i++) {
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
                     const struct settings *settings, size_t started)
{
    struct arena *arena = cluster->arena;
    FREED char *barrier = geteuid() == 0 ? folder_barrier(cluster->folder) : NULL;
    if (barrier)
        report_warning("other users cannot enter %s, so only root can use this cluster", barrier);
    printf("Cluster %s is up in %s, with %zu node%s", settings->cluster_name, cluster->folder,
           settings->node_count, settings->node_count == 1 ? "" : "s");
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
    if ((keeps_conf      ? read_live_conf(folder, &conf, error)
         : options->conf ? conf_read(options->conf, &conf, error)
                         : conf_invent(options->nodes, &conf, error)) < 0 ||
        cluster_check_names(conf.settings, error) < 0)
        return -1;
    for (size_t i = 0; i < conf.settings->warning_count; i++)
        report_warning("%s", conf.settings->warnings[i]);

    if (folder_create(folder, error) < 0)
        return -1;
    OWNED(close_fd) int lock = folder_lock(folder, error);
    struct cluster before = { .folder = folder, .arena = arena }, cluster = before;
    if (lock < 0 || cluster_from_roster(&before, error) < 0 ||
        (!keeps_conf && settle_conf(&conf, &before, error) < 0) ||
        cluster_check_names(conf.settings, error) < 0)
        return -1;
    cluster_from_settings(&cluster, conf.settings);
    size_t started;
    if (stop_retired(&before, &cluster, error) < 0 || cluster_start(&cluster, &started, error) < 0)
        return -1;
    announce(options, &cluster, conf.settings, started);
    return 0;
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
