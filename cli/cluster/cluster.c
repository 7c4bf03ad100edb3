#include "cli/cluster/cluster.h"

#include "broker/runtime/daemon.h"
#include "cli/cluster/ask.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/folder.h"
#include "cli/cluster/ports.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <unistd.h>

enum { RELOAD_TTL_MS = 20000 };

/* The stems of the daemons that are no nodes. */
static const char *const reserved_stems[] = { "controller", "broker", "standby" };

static bool is_reserved(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reserved_stems); i++)
        if (text_equal(name, reserved_stems[i]))
            return true;
    return false;
}

static bool is_controller(const struct member *member)
{
    return member->kind == MEMBER_CONTROLLER || member->kind == MEMBER_STANDBY;
}

static void add_member(struct cluster *cluster, enum member_kind kind, const char *name)
{
    struct arena *arena = cluster->arena;
    const char *folder = cluster->folder;
    const char *stem = kind != MEMBER_NODE ? reserved_stems[kind]
                       : is_reserved(name) ? arena_printf(arena, "%s@node", name)
                                           : name;
    struct member *member = &cluster->members[cluster->count++];
    *member = (struct member){
        .kind = kind,
        .stem = stem,
        .pid_file = arena_printf(arena, "%s/run/%s.pid", folder, stem),
        .passport_file = arena_printf(arena, "%s/keys/%s.passport", folder, stem),
        .log_file = arena_printf(arena, "%s/log/%s.log", folder, stem),
    };
    struct error unusable;
    if (passport_load(member->passport_file, arena, &member->passport, &unusable) < 0) {
        member->passport = (struct passport){ 0 };
        passport_make_keys(&member->passport);
    }
    member->passport.name = name;
    if (!is_controller(member))
        member->passport.door = arena_printf(arena, "%s/run/%s.sock", folder, stem);
}

static void begin_members(struct cluster *cluster, size_t node_count)
{
    cluster->members = ARENA_NEW(cluster->arena, struct member, MEMBER_NODE + node_count);
    cluster->count = 0;
    add_member(cluster, MEMBER_CONTROLLER, reserved_stems[MEMBER_CONTROLLER]);
    add_member(cluster, MEMBER_BROKER, reserved_stems[MEMBER_BROKER]);
    cluster->has_standby |= folder_has(cluster->folder, "keys/standby.passport");
    if (cluster->has_standby)
        add_member(cluster, MEMBER_STANDBY, reserved_stems[MEMBER_STANDBY]);
    cluster->first_node = cluster->count;
}

static void add_node(struct cluster *cluster, const char *name)
{
    /* A node's host must have the node's name, so the others give way. */
    for (size_t i = 0; i < cluster->first_node; i++)
        if (text_equal(cluster->members[i].passport.name, name))
            cluster->members[i].passport.name = arena_printf(cluster->arena, "%s@local", name);
    add_member(cluster, MEMBER_NODE, name);
}

static const char *roster_path(const struct cluster *cluster)
{
    return arena_printf(cluster->arena, "%s/" FOLDER_ROSTER, cluster->folder);
}

int cluster_from_roster(struct cluster *cluster, struct error *error)
{
    struct directory roster = { 0 };
    if (folder_has(cluster->folder, FOLDER_ROSTER) &&
        roster_load(roster_path(cluster), cluster->arena, &roster, error) < 0)
        return -1;
    begin_members(cluster, roster.hosts_count);
    for (size_t i = 0; i < roster.hosts_count; i++)
        if (roster.hosts[i].node)
            add_node(cluster, roster.hosts[i].name);
    return 0;
}

static int cluster_check_name(const char *name, struct error *error)
{
    if (name[0] == '.' || strpbrk(name, "/@"))
        return fail(error, ERROR_CODE_INVALID,
                    "the host \"%s\" cannot have files named after it; rename it", name);
    return 0;
}

int cluster_check_names(const struct settings *settings, struct error *error)
{
    for (size_t i = 0; i < settings->node_count; i++)
        if (cluster_check_name(settings->nodes[i].name, error) < 0)
            return -1;
    return 0;
}

int cluster_from_names(struct cluster *cluster, struct hostlist nodes, struct error *error)
{
    begin_members(cluster, nodes.count);
    for (size_t i = 0; i < nodes.count; i++) {
        if (cluster_check_name(nodes.names[i], error) < 0)
            return -1;
        add_node(cluster, nodes.names[i]);
    }
    return 0;
}

static int renew_port(struct cluster *cluster, struct port_picker *picker, const char **endpoint,
                      struct error *error)
{
    if (!port_is_free(*endpoint))
        *endpoint = port_pick(picker, cluster->arena, error);
    return *endpoint ? 0 : -1;
}

static int renew_ports(struct cluster *cluster, struct error *error)
{
    struct port_picker picker = { 0 };
    for (size_t i = 0; i < cluster->count; i++) {
        port_claim(&picker, cluster->members[i].passport.listen);
        port_claim(&picker, cluster->members[i].passport.events);
        port_claim(&picker, cluster->members[i].passport.replication);
    }
    for (size_t i = 0; i < cluster->count; i++) {
        struct member *member = &cluster->members[i];
        struct passport *passport = &member->passport;
        bool is_running = passport->listen && daemon_holding(member->pid_file);
        if (is_controller(member) && cluster->has_standby &&
            !(is_running && passport->replication) &&
            renew_port(cluster, &picker, &passport->replication, error) < 0)
            return -1;
        if (member->kind == MEMBER_BROKER || is_running)
            continue;
        if (renew_port(cluster, &picker, &passport->listen, error) < 0 ||
            (is_controller(member) && renew_port(cluster, &picker, &passport->events, error) < 0))
            return -1;
    }
    return 0;
}

static bool same_content(const char *path, const char *other_path)
{
    SCOPED_BUFFER(content);
    SCOPED_BUFFER(other);
    struct error ignored;
    return file_read(path, MAX_MESSAGE, &content, &ignored) == 0 &&
           file_read(other_path, MAX_MESSAGE, &other, &ignored) == 0 &&
           bytes_equal(buffer_bytes(&content), buffer_bytes(&other));
}

/* Puts the draft in the file's place. Its reader reads it only at the start, so if it has changed,
 * the reader is stopped first. */
static int adopt_draft(const char *draft, const char *path, const struct member *reader,
                       struct error *error)
{
    if (!same_content(draft, path) && daemons_stop(reader, 1, error) < 0)
        return -1;
    return rename(draft, path) < 0 ? fail_errno(error, "cannot write %s", path) : 0;
}

/* A controller that cannot be asked to read it again is stopped, and reads it when it starts. */
static int adopt_roster(const struct cluster *cluster, const char *draft, struct error *error)
{
    struct member controllers[] = { cluster->members[MEMBER_CONTROLLER],
                                    cluster->members[cluster->has_standby ? MEMBER_STANDBY : 0] };
    size_t count = 1 + cluster->has_standby;
    const char *path = roster_path(cluster);
    bool has_changed = !same_content(draft, path);
    if (rename(draft, path) < 0)
        return fail_errno(error, "cannot write %s", path);
    if (!has_changed || !daemons_running(controllers, count) ||
        member_ask(&cluster->members[MEMBER_BROKER], &settings_reload_type,
                   &(struct settings_reload){ .as_restart = true }, RELOAD_TTL_MS, cluster->arena,
                   error))
        return 0;
    bool would_lose_jobs = error->code == ERROR_CODE_BUSY;
    return would_lose_jobs ? -1 : daemons_stop(controllers, count, error);
}

static struct host host_of(const struct member *member)
{
    return (struct host){
        .name = member->passport.name,
        .key = bytes_of(member->passport.public_key, KEY_SIZE),
        .address =
            member->kind == MEMBER_NODE ? member->passport.listen : member->passport.replication,
        .requests = is_controller(member) ? member->passport.listen : NULL,
        .controller = is_controller(member),
        .login = !is_controller(member),
        .node = member->kind == MEMBER_NODE,
    };
}

static void introduce_standby(const struct cluster *cluster, struct member *member)
{
    const struct passport *standby = &cluster->members[MEMBER_STANDBY].passport;
    struct passport *passport = &member->passport;
    if (is_controller(member)) {
        /* So that the credentials from before there was a standby stay good. */
        if (member->kind == MEMBER_CONTROLLER && !passport_has_signing_secret(passport))
            signing_secret_derive(passport->secret_key, passport->signing_secret);
        memmove(passport->signing_secret,
                cluster->members[MEMBER_CONTROLLER].passport.signing_secret, KEY_SIZE);
        return;
    }
    passport->standby = standby->listen;
    passport->standby_events = member->kind == MEMBER_BROKER ? standby->events : NULL;
    memcpy(passport->standby_key, standby->public_key, KEY_SIZE);
    passport->testimony =
        arena_printf(cluster->arena, "%s/spool/%s@witness", cluster->folder, member->stem);
}

int cluster_assign_addresses(struct cluster *cluster, struct error *error)
{
    if (renew_ports(cluster, error) < 0)
        return -1;
    const struct member *controller = &cluster->members[MEMBER_CONTROLLER];
    const char *draft = arena_printf(cluster->arena, "%s/keys/draft", cluster->folder);
    FREED struct host *hosts = xcalloc(cluster->count, sizeof *hosts);
    for (size_t i = 0; i < cluster->count; i++) {
        struct member *member = &cluster->members[i];
        if (cluster->has_standby)
            introduce_standby(cluster, member);
        if (!is_controller(member)) {
            member->passport.controller = controller->passport.listen;
            memcpy(member->passport.controller_key, controller->passport.public_key, KEY_SIZE);
        }
        if (member->kind == MEMBER_BROKER)
            member->passport.events = controller->passport.events;
        if (passport_save(&member->passport, draft, error) < 0 ||
            adopt_draft(draft, member->passport_file, member, error) < 0)
            return -1;
        hosts[i] = host_of(member);
    }
    /* The state may be on a filesystem of its own, and a rename stays within one. */
    draft = arena_printf(cluster->arena, "%s.draft", roster_path(cluster));
    if (roster_save(hosts, cluster->count, draft, error) < 0)
        return -1;
    return adopt_roster(cluster, draft, error);
}
