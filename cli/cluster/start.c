/* Starting the daemons that are missing, and waiting until the cluster works. */
#include "cli/cluster/ask.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/patience.h"
#include "cli/cluster/ports.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

/* The wait is for each daemon, so a big cluster may take as long as it makes progress. */
enum { READY_SECONDS = 120, ASK_TTL_MS = 500, MAX_ATTEMPTS = 8, STALEMATES_BELIEVED = 6 };

struct startup {
    struct cluster *cluster;
    int64_t began; /* in seconds, as a node's start_time */
    size_t started;
    unsigned stalemates;          /* seen in a row */
    const struct member *culprit; /* the one that died, or never answered */
};

/* A node's own door sends the question after that daemon's registration, and on the same
 * connection. So the answer cannot be about its predecessor, as one through the broker could. */
static bool has_registered(const struct startup *startup, const struct member *node)
{
    SCOPED_ARENA(arena);
    struct error not_yet;
    struct node_query query = { .nodes = node->passport.name, .hidden = true };
    const struct node_page *page =
        member_ask(node, &node_query_type, &query, ASK_TTL_MS, &arena, &not_yet);
    if (!page)
        return false;
    /* A controller that has not read its settings again may not know the node. */
    if (page->nodes_count == 0)
        return true;
    return page->nodes->registered && page->nodes->responding &&
           (!node->child || page->nodes->start_time >= startup->began - 1);
}

static bool has_door(const struct cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->members[i].passport.door && !cluster->members[i].is_left_out &&
            text_equal(cluster->members[i].passport.name, name))
            return true;
    return false;
}

/* So that either controller may die as soon as the command has returned. */
static bool is_protected(const struct cluster *cluster)
{
    SCOPED_ARENA(arena);
    for (uint32_t controller = 1; controller <= 2; controller++) {
        const struct controller_status *status =
            member_ask_controller(&cluster->members[MEMBER_BROKER], controller, ASK_TTL_MS, &arena);
        if (!status || !status->in_step || !status->warm ||
            (!status->may_take_over && has_door(cluster, status->witness)))
            return false;
    }
    return true;
}

/* If both run and neither may serve, only an admin can choose. Returns why, or NULL. */
static const char *find_stalemate(const struct cluster *cluster, struct arena *arena)
{
    const char *trouble = NULL;
    for (uint32_t controller = 2; cluster->has_standby && controller >= 1; controller--) {
        const struct controller_status *status =
            member_ask_controller(&cluster->members[MEMBER_BROKER], controller, ASK_TTL_MS, arena);
        if (!status || !status->trouble || !status->hears_other ||
            (status->witness && !status->hears_witness))
            return NULL;
        trouble = !trouble || status->epoch ? status->trouble : trouble;
    }
    return trouble;
}

static bool is_ready(const struct startup *startup, const struct member *member)
{
    if (member->kind == MEMBER_NODE)
        return has_registered(startup, member);
    if (member->kind == MEMBER_STANDBY)
        return is_protected(startup->cluster);
    if (member->kind == MEMBER_CONTROLLER)
        return !port_is_free(member->passport.listen) && !port_is_free(member->passport.events);
    SCOPED_ARENA(arena);
    struct error not_yet;
    return member_ask(member, &ping_type, &(struct ping){ 0 }, ASK_TTL_MS, &arena, &not_yet);
}

static int check_children(struct startup *startup, struct error *error)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (size_t i = 0; i < startup->cluster->count; i++) {
            struct member *member = &startup->cluster->members[i];
            if (member->child != pid)
                continue;
            member->child = 0;
            startup->culprit = member;
            return fail(error, ERROR_CODE_SYSTEM, "%s %s %d as it started; see %s", member->stem,
                        WIFSIGNALED(status) ? "died of signal" : "exited with status",
                        WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
                        member->log_file);
        }
    }
    return 0;
}

static int await(struct startup *startup, const struct member *member, struct error *error)
{
    struct patience patience = patience_for(READY_SECONDS);
    while (!is_ready(startup, member)) {
        if (check_children(startup, error) < 0)
            return -1;
        SCOPED_ARENA(arena);
        const char *stalemate =
            member->kind == MEMBER_CONTROLLER ? NULL : find_stalemate(startup->cluster, &arena);
        startup->stalemates = stalemate ? startup->stalemates + 1 : 0;
        if (startup->stalemates == STALEMATES_BELIEVED)
            return fail(error, ERROR_CODE_UNREACHABLE, "%s", stalemate);
        if (!patience_pause(&patience)) {
            startup->culprit = member;
            return fail(error, ERROR_CODE_SYSTEM,
                        "%s has not reached the controller in %d seconds; see the logs in %s/log",
                        member->stem, READY_SECONDS, startup->cluster->folder);
        }
    }
    return 0;
}

/* Forgets the children that were stopped on purpose, so that they do not count as deaths. */
static void collect_stopped(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->count; i++) {
        struct member *member = &cluster->members[i];
        if (member->child && waitpid(member->child, NULL, WNOHANG) != 0)
            member->child = 0;
    }
}

static int attempt(struct startup *startup, struct error *error)
{
    struct cluster *cluster = startup->cluster;
    struct member *controller = &cluster->members[MEMBER_CONTROLLER];
    startup->culprit = NULL;
    if (cluster_assign_addresses(cluster, error) < 0)
        return -1;
    collect_stopped(cluster);
    for (size_t i = 0; i < cluster->count; i++) {
        struct member *member = &cluster->members[i];
        if (!member->is_left_out && !daemons_running(member, 1) &&
            daemon_spawn(cluster, member, error) < 0)
            return -1;
        /* The others would otherwise be refused, and wait before they try again. */
        if (member == controller && await(startup, controller, error) < 0)
            return -1;
    }
    startup->started = 0;
    for (size_t i = 0; i < cluster->count; i++) {
        const struct member *member = &cluster->members[i];
        startup->started += member->child != 0;
        bool is_new = member->child || controller->child || member->kind == MEMBER_STANDBY;
        if (is_new && !member->is_left_out && await(startup, member, error) < 0)
            return -1;
    }
    return check_children(startup, error);
}

/* Children that are still on their way to their ports would confuse the next attempt. */
static int stop_children(struct cluster *cluster, struct error *error)
{
    FREED struct member *children = xcalloc(cluster->count, sizeof *children);
    size_t count = 0;
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->members[i].child)
            children[count++] = cluster->members[i];
    return daemons_stop(children, count, error);
}

int cluster_start(struct cluster *cluster, size_t *started, struct error *error)
{
    struct startup startup = { .cluster = cluster, .began = timestamp_now() };
    signal(SIGCHLD, SIG_DFL); /* if our caller ignores it, no death can be seen */
    for (int attempts = 1; attempt(&startup, error) < 0; attempts++) {
        SCOPED_ARENA(arena);
        SCOPED_BUFFER(tail);
        if (startup.stalemates == STALEMATES_BELIEVED)
            return -1; /* the daemons stay, to be forced */
        if (startup.culprit)
            daemon_log_tail(startup.culprit, &tail);
        if (stop_children(cluster, error) < 0)
            return -1;
        bool lost_a_port = strstr(buffer_text(&tail), strerror(EADDRINUSE));
        if (lost_a_port && attempts < MAX_ATTEMPTS)
            continue;
        size_t count;
        const char **lines = text_split(&arena, buffer_text(&tail), '\n', &count);
        for (size_t i = 0; i < count; i++)
            report_bare("  %s", lines[i]);
        return -1;
    }
    *started = startup.started;
    return 0;
}
