#include "cli/site/services.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/places.h"
#include "cli/cluster/ask.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/patience.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READY_SECONDS = 120, ASK_TTL_MS = 500 };

static bool systemctl(const char *verb, enum service service, bool is_quiet)
{
    const char *arguments[] = { "systemctl", "--quiet", verb, services[service].name, NULL };
    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDOUT_FILENO; is_quiet && fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status;
    signal(SIGCHLD, SIG_DFL);
    return posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static bool is_systemds(enum service service)
{
    return access("/run/systemd/system", F_OK) == 0 && systemctl("cat", service, true);
}

static struct member member_for(enum service service, struct arena *arena)
{
    const char *name = services[service].name;
    return (struct member){ .stem = name,
                            .pid_file = arena_printf(arena, SITE_DOORS "/%s.pid", name),
                            .log_file = arena_printf(arena, SITE_LOGS "/%s.log", name) };
}

int service_stop(enum service service, struct error *error)
{
    SCOPED_ARENA(arena);
    struct member member = member_for(service, &arena);
    if (is_systemds(service))
        systemctl("stop", service, true);
    return daemons_stop(&member, 1, error);
}

static int start(enum service service, struct member *member, struct error *error)
{
    if (is_systemds(service)) {
        if (systemctl("enable", service, false) && systemctl("restart", service, false))
            return 0;
        return fail(error, ERROR_CODE_SYSTEM, "%s does not start; see journalctl -u %s",
                    member->stem, member->stem);
    }
    FREED char *program = install_path(services[service].program);
    if (daemons_stop(member, 1, error) < 0 || host_make_folder(SITE_LOGS, error) < 0 ||
        daemon_spawn_bare(member, program, error) < 0)
        return -1;
    report_note("systemd does not run %s here, so it is started directly and logs to %s; have %s "
                "run at boot",
                member->stem, member->log_file, program);
    return 0;
}

static int check_alive(const struct member *member, struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(tail);
    if (!member->child || waitpid(member->child, NULL, WNOHANG) == 0)
        return 0;
    daemon_log_tail(member, &tail);
    size_t count;
    const char **lines = text_split(&arena, buffer_text(&tail), '\n', &count);
    for (size_t i = 0; i < count; i++)
        report_bare("  %s", lines[i]);
    return fail(error, ERROR_CODE_SYSTEM,
                "%s has ended as it started; mend that, and start it again", member->stem);
}

/* A question through this host's door, whatever the environment points at. */
static const void *site_ask(const struct wire_type *type, const void *request, struct arena *arena,
                            struct error *error)
{
    return member_ask(&(struct member){ .passport.door = SITE_DOOR }, type, request, ASK_TTL_MS,
                      arena, error);
}

int services_start(bool only_missing, struct error *error)
{
    SCOPED_ARENA(arena);
    struct member members[SERVICE_COUNT];
    signal(SIGCHLD, SIG_DFL);
    for (enum service service = 0; service < SERVICE_COUNT; service++) {
        members[service] = member_for(service, &arena);
        if (host_has(service) || !daemons_running(&members[service], 1))
            continue;
        if (is_systemds(service))
            systemctl("disable", service, true);
        if (service_stop(service, error) < 0)
            return -1;
    }
    for (enum service service = 0; service < SERVICE_COUNT; service++)
        if (host_has(service) && !(only_missing && daemons_running(&members[service], 1)) &&
            start(service, &members[service], error) < 0)
            return -1;
    struct patience patience = patience_for(READY_SECONDS);
    while (!site_ask(&ping_type, &(struct ping){ 0 }, &arena, error)) {
        for (enum service service = 0; service < SERVICE_COUNT; service++)
            if (check_alive(&members[service], error) < 0)
                return -1;
        if (!patience_pause(&patience))
            return fail_within(error, "the daemons were started, but see their logs");
    }
    return 0;
}

void services_tell_how_to_start(void)
{
    for (enum service service = 0; service < SERVICE_COUNT; service++)
        if (host_has(service))
            printf("Start %s without arguments, or with: systemctl enable --now %s\n",
                   services[service].name, services[service].name);
}

int site_await_node(const char *name, struct error *error)
{
    struct patience patience = patience_for(READY_SECONDS);
    do {
        SCOPED_ARENA(arena);
        const struct node_page *page = site_ask(
            &node_query_type, &(struct node_query){ .nodes = name, .hidden = true }, &arena, error);
        if (page && page->nodes_count == 0) /* PrivateData keeps it from this host */
            return 0;
        const struct node *node = page ? page->nodes : NULL;
        if (!node || !node->registered)
            continue;
        printf("Node %s has %u CPUs and %ju MiB%s%s.\n", name, node->hardware->cpus,
               (uintmax_t)node->hardware->memory, text_is_empty(node->gres) ? "" : ", with ",
               text_is_empty(node->gres) ? "" : node->gres);
        if (node->reason)
            report_warning("it is out of service: %s", node->reason);
        return 0;
    } while (patience_pause(&patience));
    return fail(error, ERROR_CODE_UNREACHABLE, "%s has not registered; see the log of sluiced",
                name);
}
