/* sluiced: the daemon of a compute node. It checks what may start, and gives each step to a
 * supervisor. It holds nothing that a new daemon cannot find again, so it may be killed at any
 * time. */
#include "broker/runtime/clock.h"
#include "broker/runtime/daemon.h"
#include "broker/runtime/disk_room.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/places.h"
#include "broker/runtime/restart.h"
#include "nodes/daemon/channels.h"
#include "nodes/daemon/checks.h"
#include "nodes/daemon/commands.h"
#include "nodes/daemon/containment.h"
#include "nodes/daemon/held.h"
#include "nodes/daemon/news.h"
#include "nodes/daemon/nursery.h"
#include "nodes/daemon/registration.h"
#include "nodes/daemon/site.h"
#include "nodes/daemon/spool.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

static void on_connected(void *context)
{
    struct daemon *node = context;
    registration_renew(node->registration);
}

static void describe(void *context, struct arena *arena, struct host_report *report)
{
    const struct daemon *node = context;
    struct disk_room *spool = ARENA_NEW(arena, struct disk_room, 1);
    report->spool = disk_room_of(node->spool, spool) ? spool : NULL;
    containment_describe(node, report);
}

static const struct node_handlers handlers = {
    .connected = on_connected,
    .command = commands_obey,
    .describe = describe,
    .tree_opened = channels_open,
    .tree_control = channels_control,
    .tree_closed = channels_close,
};

static int node_start(struct daemon *node, struct error *error)
{
    FREED char *boot_id = clock_boot_id();
    bool is_new;
    if (!boot_id)
        return fail(error, ERROR_CODE_SYSTEM, "cannot read the kernel's boot id; mount /proc");
    if (access(node->supervisor_program, X_OK) < 0)
        return fail_errno(error, "cannot run %s", node->supervisor_program);
    /* The processes of a supervisor that dies fall to this daemon, which can then find them. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return fail_errno(error, "cannot become a subreaper");
    if (!(node->ledger = ledger_open("ledger", boot_id, &is_new, error)))
        return fail_within(error, "in the spool %s", node->spool);
    if (is_new)
        spool_remove_all_steps();
    node->nursery = nursery_new(node->loop, node->supervisor_program, node->passport->name);
    site_recover(node);

    containment_recover(node);
    node->checks = checks_new(node);
    node->registration = registration_new(node);
    if (!(node->broker = broker_new(node->loop, node->passport, &handlers, node, error)))
        return -1;
    return held_recover(node, error);
}

static void node_stop(struct daemon *node)
{
    channels_release(node);
    news_release(node);
    containment_release(node);
    held_release(node);
    nursery_destroy(&node->nursery);
    site_release(node);
    checks_destroy(&node->checks);
    registration_destroy(&node->registration);
    broker_destroy(&node->broker);
    ledger_close(&node->ledger);
    free(node->settings);
}

static const char *absolute(struct arena *arena, const char *path)
{
    FREED char *here = path && *path != '/' ? getcwd(NULL, 0) : NULL;
    return here ? arena_printf(arena, "%s/%s", here, path) : path;
}

static int run(struct ev_loop *loop, const char *passport_path, const char *spool, const char *conf,
               bool is_trusted, struct error *error)
{
    SCOPED_ARENA(arena);
    struct passport passport;
    if (passport_load(passport_path, &arena, &passport, error) < 0)
        return -1;
    passport.door = absolute(&arena, passport.door);
    conf = absolute(&arena, conf);
    spool = absolute(&arena, spool);
    OWNED(close_fd) int spool_lock = spool_enter(spool, error);
    if (spool_lock < 0)
        return -1;

    FREED char *supervisor_program = install_path(PATH_SUPERVISOR);
    OWNED(node_stop)
    struct daemon node = { .loop = loop,
                           .passport = &passport,
                           .spool = spool,
                           .conf = conf,
                           .is_trusted = is_trusted,
                           .supervisor_program = supervisor_program };
    if (node_start(&node, error) < 0)
        return -1;
    if (geteuid() != 0)
        log_info("not started by root, so only the jobs of uid %u can run here", geteuid());
    ev_run(loop, 0);
    return 0;
}

static void print_hardware(void)
{
    char *probe = install_path(PATH_PROBE);
    execl(probe, probe, (char *)NULL);
    log_error("cannot run %s: %s", probe, strerror(errno));
    free(probe);
    exit(1);
}

int main(int argc, char **argv)
{
    const char *passport = NULL, *spool = NULL, *conf = NULL;
    const struct daemon_path paths[] = {
        { "passport", "the file with this node's name and key", &passport,
          SITE_NODE_HOME HOME_PASSPORT },
        { "spool", "a folder for this node alone, on a local disk", &spool, SITE_SPOOL },
        { "conf", "the slurm.conf that jobs find in SLURM_CONF", &conf,
          access(SITE_CONF, F_OK) == 0 ? SITE_CONF : NULL },
    };
    bool is_trusted = false;
    const struct daemon_switch switches[] = {
        { "hardware", "print this host's NodeName line, and exit", 'C', .instead = print_hardware },
        { "trusted", "count the declared hardware, whatever the host has", 'T',
          .is_set = &is_trusted },
    };
    struct ev_loop *loop =
        daemon_start_with(argc, argv, paths, COUNT_OF(paths), switches, COUNT_OF(switches));
    struct error error;
    if (run(loop, passport, spool, conf, is_trusted, &error) == 0)
        return daemon_end(0);
    log_error("%s", error.message);
    return 1;
}
