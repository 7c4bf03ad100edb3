/* sluice passports: the keys and addresses of every daemon that a site's slurm.conf names. */
#include "broker/keys/passport.h"
#include "broker/local/client.h"
#include "cli/cluster/cluster.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct passports_options {
    const char *conf, *login;
};

static const struct option_row rows[] = {
    { .name = "conf",
      .argument = "FILE",
      .variables = "SLURM_CONF",
      .read = read_text,
      .offset = offsetof(struct passports_options, conf),
      .help = "the site's slurm.conf" },
    { .name = "login",
      .argument = "HOSTS",
      .read = read_text,
      .offset = offsetof(struct passports_options, login),
      .help = "where users and admins run commands; a node among them is trusted likewise" },
};

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... FOLDER\nWrite, for each host, a folder of the files that its daemons "
             "need.\nKeys that are there already are kept.",
};

struct bearer {
    const char *folder, *file;
    struct passport passport;
};

/* The controllers come first, and each host of the roster has the bearer at its place. */
struct site {
    struct arena *arena;
    const char *folder;
    const struct settings *settings;
    struct controller_ports ports;
    const char *controller_addresses[2];
    size_t controller_count, count;
    struct bearer *bearers;
    struct host *roster;
};

static int add_daemon(struct site *site, const char *host, const char *program, struct error *error)
{
    if (cluster_check_name(host, error) < 0)
        return -1;
    struct bearer *bearer = &site->bearers[site->count];
    bearer->folder = arena_printf(site->arena, "%s/%s", site->folder, host);
    bearer->file = arena_printf(site->arena, "%s/%s.passport", bearer->folder, program);
    struct passport old = { 0 }, *passport = &bearer->passport;
    if (access(bearer->file, F_OK) < 0)
        passport_make_keys(&old);
    else if (passport_load(bearer->file, site->arena, &old, error) < 0)
        return -1;
    passport->name = host;
    memcpy(passport->secret_key, old.secret_key, KEY_SIZE);
    memcpy(passport->public_key, old.public_key, KEY_SIZE);
    memcpy(passport->signing_secret, old.signing_secret, KEY_SIZE);
    site->roster[site->count++] =
        (struct host){ .name = host, .key = bytes_of(passport->public_key, KEY_SIZE) };
    return 0;
}

static bool is_node(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->node_count; i++)
        if (text_equal(settings->nodes[i].name, name))
            return true;
    return false;
}

/* Names in the roster are unique, and a door's is that of its host. */
static int add_controller(struct site *site, const char *name, const char *address, bool has_door,
                          struct error *error)
{
    struct arena *arena = site->arena;
    struct passport *passport = &site->bearers[site->count].passport;
    struct host *host = &site->roster[site->count];
    if (add_daemon(site, name, "sluicectld", error) < 0)
        return -1;
    if (has_door || is_node(site->settings, name))
        host->name = passport->name = arena_printf(arena, "%s@controller", name);
    address = site->controller_addresses[site->controller_count++] = address ? address : name;
    host->controller = true;
    passport->listen = endpoint_to_listen(arena, address, site->ports.requests);
    passport->events = endpoint_to_listen(arena, address, site->ports.events);
    if (site->settings->standby.host) {
        passport->replication = endpoint_to_listen(arena, address, site->ports.replication);
        host->address = endpoint_to_reach(arena, address, site->ports.replication);
    }
    return 0;
}

/* Whichever has one keeps it, so that one controller can be added or replaced under running jobs.
 */
static void share_signing_secret(struct site *site)
{
    struct passport *first = &site->bearers[0].passport;
    struct passport *last = &site->bearers[site->controller_count - 1].passport;
    if (passport_has_signing_secret(last) && !passport_has_signing_secret(first))
        memcpy(first->signing_secret, last->signing_secret, KEY_SIZE);
    if (!passport_has_signing_secret(first))
        randombytes_buf(first->signing_secret, KEY_SIZE);
    memmove(last->signing_secret, first->signing_secret, KEY_SIZE);
}

static const char *controller_at(const struct site *site, size_t index, uint32_t port)
{
    return index < site->controller_count
               ? endpoint_to_reach(site->arena, site->controller_addresses[index], port)
               : NULL;
}

/* A node's declaration, or NULL for a login host. */
static int add_door(struct site *site, const char *name, const struct node_declaration *node,
                    bool is_login, struct error *error)
{
    struct passport *passport = &site->bearers[site->count].passport;
    struct host *host = &site->roster[site->count];
    if (add_daemon(site, name, node ? "sluiced" : "sluice-broker", error) < 0)
        return -1;
    host->login = is_login;
    host->node = node != NULL;
    passport->door = SITE_DOOR;
    passport->controller = controller_at(site, 0, site->ports.requests);
    passport->standby = controller_at(site, 1, site->ports.requests);
    memcpy(passport->controller_key, site->bearers[0].passport.public_key, KEY_SIZE);
    if (passport->standby)
        memcpy(passport->standby_key, site->bearers[1].passport.public_key, KEY_SIZE);
    if (!node) {
        passport->events = controller_at(site, 0, site->ports.events);
        passport->standby_events = controller_at(site, 1, site->ports.events);
        return 0;
    }
    uint32_t usual_port = site->settings->addresses.node_port;
    uint32_t port = node->port ? node->port : usual_port;
    passport->listen = endpoint_to_listen(site->arena, node->address, port);
    host->address = endpoint_to_reach(site->arena, node->address, port);
    if (port != usual_port) /* it may share its host */
        passport->door = arena_printf(site->arena, SITE_DOORS "/%s@node.sock", name);
    return 0;
}

static int check_addresses_differ(const struct site *site, struct error *error)
{
    struct hostlist taken = { ARENA_NEW(site->arena, const char *, site->count), 0 };
    for (size_t i = 0; i < site->count; i++)
        if (site->roster[i].address)
            taken.names[taken.count++] = site->roster[i].address;
    hostlist_sort(&taken);
    for (size_t i = 1; i < taken.count; i++)
        if (text_equal(taken.names[i - 1], taken.names[i]))
            return fail(error, ERROR_CODE_INVALID,
                        "two daemons would listen at %s; give nodes that share a host a Port each",
                        taken.names[i]);
    return 0;
}

static int plan(struct site *site, struct hostlist logins, struct error *error)
{
    const struct settings *settings = site->settings;
    size_t most = COUNT_OF(site->controller_addresses) + settings->node_count + logins.count;
    site->bearers = ARENA_NEW(site->arena, struct bearer, most);
    site->roster = ARENA_NEW(site->arena, struct host, most);
    const char *primary = settings->controller_host, *standby = settings->standby.host;
    if (ports_for_controllers(settings, &site->ports, error) < 0 ||
        add_controller(site, primary, settings->addresses.controller,
                       hostlist_sorted_has(&logins, primary), error) < 0 ||
        (standby && add_controller(site, standby, settings->addresses.standby,
                                   hostlist_sorted_has(&logins, standby), error) < 0))
        return -1;
    share_signing_secret(site);
    for (size_t i = 0; i < logins.count; i++)
        if (!is_node(settings, logins.names[i]) &&
            add_door(site, logins.names[i], NULL, true, error) < 0)
            return -1;
    for (size_t i = 0; i < settings->node_count; i++) {
        const struct node_declaration *node = &settings->nodes[i];
        if (add_door(site, node->name, node, hostlist_sorted_has(&logins, node->name), error) < 0)
            return -1;
    }
    return check_addresses_differ(site, error);
}

static int make_private_folder(const char *path, struct error *error)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make the folder %s", path);
    return 0;
}

static int write_files(const struct site *site, struct error *error)
{
    if (make_private_folder(site->folder, error) < 0)
        return -1;
    for (size_t i = 0; i < site->count; i++) {
        const struct bearer *bearer = &site->bearers[i];
        FREED char *roster = xasprintf("%s/roster", bearer->folder);
        if (make_private_folder(bearer->folder, error) < 0 ||
            passport_save(&bearer->passport, bearer->file, error) < 0 ||
            (i < site->controller_count &&
             roster_save(site->roster, site->count, roster, error) < 0))
            return -1;
    }
    return 0;
}

static int issue(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct passports_options options = { 0 };
    struct option_parser parser = { .table = &table, .target = &options, .arena = &arena };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (first != argc - 1 || !options.conf || text_is_empty(options.login))
        return fail(error, ERROR_CODE_INVALID,
                    "give --conf, --login and one folder; see sluice passports --help");
    struct hostlist logins;
    if (hostlist_expand(options.login, &arena, &logins, error) < 0)
        return fail_within(error, "--login");
    hostlist_sort_unique(&logins);
    OWNED(settings_destroy) struct settings *settings = settings_load(options.conf, error);
    struct site site = { .arena = &arena, .folder = argv[first], .settings = settings };
    if (!settings || plan(&site, logins, error) < 0 || write_files(&site, error) < 0)
        return -1;
    printf("Wrote %zu passports. Copy %s/HOST to each host, and to no other.\n", site.count,
           site.folder);
    return 0;
}

int passports_main(int argc, char **argv)
{
    struct error error;
    return issue(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
