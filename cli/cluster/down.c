/* sluice down: end a local cluster's jobs, stop its daemons, and keep its data. */
#include "cli/cluster/ask.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/folder.h"
#include "cli/cluster/patience.h"
#include "cli/cluster/processes.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Jobs get GRACE_SECONDS after SIGTERM, whatever KillWait is. */
enum { GRACE_SECONDS = 5, KILL_SECONDS = 10, ASK_TTL_MS = 10000 };

struct down_options {
    const char *dir;
};

static const struct option_row rows[] = { FOLDER_OPTION(struct down_options) };

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nCancel a local cluster's jobs and stop its daemons. Its folder is kept, "
             "and\nsluice up starts it again with its history.",
};

/* Returns 1 if the queue held any job, 0 if not, or -1. */
static int cancel_jobs(const struct member *broker, struct error *error)
{
    uint32_t state_only = WIRE_TAG(job, state);
    struct job_query query = { .hidden = true, .fields = &state_only, .fields_count = 1 };
    do {
        SCOPED_ARENA(arena);
        const struct job_page *page =
            member_ask(broker, &job_query_type, &query, ASK_TTL_MS, &arena, error);
        if (!page)
            return -1;
        for (size_t i = 0; i < page->jobs_count; i++) {
            if (page->jobs[i].state == JOB_STATE_REVOKED)
                continue;
            struct job_signal all = { .filter = &(struct job_filter){ 0 }, .only_here = true };
            return member_ask(broker, &job_signal_type, &all, ASK_TTL_MS, &arena, error) ? 1 : -1;
        }
        query.after = page->next;
    } while (query.after);
    return 0;
}

/* Cancels again and again, for a job may submit others as it ends. Returns as cancel_jobs does. */
static int drain(const struct cluster *cluster, int seconds, enum sweep sweep, struct error *error)
{
    struct patience patience = patience_for(seconds);
    for (;;) {
        int busy = cancel_jobs(&cluster->members[MEMBER_BROKER], error);
        if (busy < 0 || (!processes_sweep(cluster->folder, sweep) && !busy) ||
            !patience_pause(&patience))
            return busy;
    }
}

/* So that the jobs' ends are recorded. A node without a spool has never run, and holds none. */
static int revive(struct cluster *cluster, struct error *error)
{
    size_t dead = 0;
    for (struct member *member = cluster->members; member < cluster->members + cluster->count;
         member++) {
        FREED char *spool = xasprintf("spool/%s", member->passport.name);
        member->is_left_out = member->kind == MEMBER_NODE && !folder_has(cluster->folder, spool);
        dead += !member->is_left_out && !daemons_running(member, 1);
    }
    return dead ? cluster_start(cluster, &dead, error) : 0;
}

static int end_jobs(struct cluster *cluster, struct error *error)
{
    if (revive(cluster, error) < 0)
        return -1;
    int busy = drain(cluster, GRACE_SECONDS, SWEEP_NOTHING, error);
    if (busy > 0)
        busy = drain(cluster, KILL_SECONDS, SWEEP_TASKS, error);
    if (busy > 0)
        return fail(error, ERROR_CODE_SYSTEM, "some did not end in time");
    return busy;
}

static int kill_leftovers(const char *folder, struct error *error)
{
    struct patience patience = patience_for(KILL_SECONDS);
    while (processes_sweep(folder, SWEEP_SUPERVISORS))
        if (!patience_pause(&patience))
            return fail(error, ERROR_CODE_SYSTEM,
                        "processes of jobs survive SIGKILL; look for sluice-step with ps");
    return 0;
}

/* Only stopping a daemon removes its pid file. */
static bool was_taken_down(const struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->count; i++)
        if (access(cluster->members[i].pid_file, F_OK) == 0)
            return false;
    return true;
}

static int down(const char *folder, struct arena *arena, struct error *error)
{
    if (!folder_has(folder, "keys") && errno != EACCES)
        return fail(error, ERROR_CODE_INVALID,
                    "there is no cluster in %s; name its folder with --dir", folder);
    OWNED(close_fd) int lock = folder_lock(folder, error);
    struct cluster cluster = { .folder = folder, .arena = arena };
    if (lock < 0 || cluster_from_roster(&cluster, error) < 0)
        return -1;
    if (!was_taken_down(&cluster) && end_jobs(&cluster, error) < 0)
        report_warning("the jobs are killed, and their ends not recorded: %s", error->message);

    /* The controller last, so that nobody misses it. */
    if (daemons_stop(cluster.members + MEMBER_BROKER, cluster.count - MEMBER_BROKER, error) < 0 ||
        daemons_stop(cluster.members, 1, error) < 0 || kill_leftovers(folder, error) < 0)
        return -1;
    for (size_t i = 0; i < cluster.count; i++)
        if (cluster.members[i].passport.door) /* or commands would wait for it to open again */
            unlink(cluster.members[i].passport.door);
    printf("The cluster in %s is down, and its data is kept.\n", folder);
    return 0;
}

int down_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct down_options options = { 0 };
    struct error error;
    umask(022);
    if (folder_read_options(&table, &options, argc, argv, &arena, &error) < 0)
        return report_failure(&error);
    const char *folder = folder_locate(options.dir, geteuid(), &arena, &error);
    return !folder || down(folder, &arena, &error) < 0 ? report_failure(&error) : 0;
}
