/* sluice init: makes this host the controller of a new cluster. */
#include "broker/keys/member.h"
#include "broker/plugins/plugin.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/places.h"
#include "broker/runtime/site_conf.h"
#include "cli/cluster/conf.h"
#include "cli/cluster/ports.h"
#include "cli/command/commands.h"
#include "cli/command/operands.h"
#include "cli/command/report.h"
#include "cli/site/services.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/settings/amendments.h"

#include <pwd.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

struct init_options {
    const char *conf, *cluster;
    bool is_node;
    struct host_options host;
};

static const struct option_row rows[] = {
    { .name = "conf",
      .argument = "FILE",
      .read = read_text,
      .offset = offsetof(struct init_options, conf),
      .help = "a slurm.conf to copy to " SITE_SETTINGS "; by default the one that this host has" },
    { .name = "cluster",
      .argument = "NAME",
      .read = read_text,
      .offset = offsetof(struct init_options, cluster),
      .help = "the ClusterName, where there is no slurm.conf yet" },
    { .name = "node",
      .read = read_flag,
      .offset = offsetof(struct init_options, is_node),
      .help = "run jobs on this host too" },
    HOST_OPTIONS(struct init_options),
};

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nMake this host the controller of a new cluster, and start it. Other "
             "hosts then\ncome by sluice token and sluice join. On a controller it starts what is "
             "not running.",
};

static int invent_conf(const struct init_options *options, struct conf *conf, struct error *error)
{
    const char *cluster = options->cluster ? options->cluster : "cluster";
    if (member_check_name(cluster, error) < 0)
        return fail_within(error, "--cluster");
    buffer_printf(&conf->text,
                  "# After a change, run: scontrol reconfigure\n"
                  "ClusterName=%s\n"
                  "SlurmctldHost=%s\n"
                  "SlurmUser=%s\n"
                  "SelectType=select/cons_tres\n"
                  "SelectTypeParameters=CR_Core\n"
                  "GresTypes=gpu\n"
                  "ReturnToService=2\n\n"
                  "# A node that joins needs no line: it brings the hardware that it finds.\n"
                  "PartitionName=main Nodes=ALL Default=YES MaxTime=UNLIMITED\n",
                  cluster, options->host.name, host_service_user());
    conf->settings = settings_parse(buffer_text(&conf->text), SITE_CONF, error);
    return conf->settings ? 0 : -1;
}

/* The controller would start without one, and then refuse every job. */
static int check_plugins(const struct settings *settings, struct error *error)
{
    const struct passwd *user = getpwnam(settings->slurm_user);
    plugin_trust_owner(user ? user->pw_uid : 0);
    if (plugins_check_files(&settings->plugins, NULL, NULL, error) < 0)
        return fail_within(error, "install this plugin, or take it out of slurm.conf");
    return 0;
}

static int check_fits_host(const struct init_options *options, const struct settings *settings,
                           struct error *error)
{
    SCOPED_ARENA(arena);
    const char *name = options->host.name, *declared = settings->addresses.controller;
    bool is_named = member_is_called(name, settings->controller_host);
    struct controller_ports ports;
    if (options->cluster && !text_equal_nocase(options->cluster, settings->cluster_name))
        return fail(error, ERROR_CODE_INVALID, "slurm.conf calls the cluster %s; change it there",
                    settings->cluster_name);
    if (member_is_called(name, settings->standby.host))
        return fail(error, ERROR_CODE_INVALID,
                    "slurm.conf makes %s the standby; run sluice init on %s, and sluice join here",
                    name, settings->controller_host);
    if (is_named && declared && options->host.address &&
        !text_equal(declared, options->host.address))
        return fail(error, ERROR_CODE_INVALID,
                    "slurm.conf gives this host the address %s; change it there", declared);
    if (!is_named && !text_equal(settings->controller_host, "localhost"))
        report_warning("SlurmctldHost is %s, but the controller will be this host, %s",
                       settings->controller_host, name);
    if (ports_for_controllers(settings, &ports, error) < 0)
        return -1;
    if (!options->host.starts_nothing &&
        !port_is_free(endpoint_to_reach(&arena, "127.0.0.1", ports.requests)))
        return fail(error, ERROR_CODE_SYSTEM,
                    "port %u is in use; stop slurmctld, or choose another SlurmctldPort",
                    ports.requests);
    return host_check_user(settings->slurm_user, error) < 0 ? -1 : check_plugins(settings, error);
}

/* Nothing is written unless the settings can be run here. */
static struct settings *install_conf(const struct init_options *options, struct error *error)
{
    OWNED(conf_release) struct conf conf = { 0 };
    const char *source = options->conf ? options->conf : site_conf_find();
    if ((source ? conf_read(source, &conf, error) : invent_conf(options, &conf, error)) < 0 ||
        check_fits_host(options, conf.settings, error) < 0)
        return NULL;
    if (conf.settings->warning_count)
        report_warning("%zu of the settings have no effect; sluice check explains them",
                       conf.settings->warning_count);
    FREED char *real = source ? realpath(source, NULL) : NULL;
    FREED char *live = realpath(SITE_CONF, NULL);
    if (!real || !text_equal(real, live)) {
        if (host_make_folder(SITE_SETTINGS, error) < 0 ||
            conf_install(&conf, SITE_SETTINGS, error) < 0)
            return NULL;
        printf("Wrote " SITE_CONF "%s%s.\n", source ? ", from " : "", source ? source : "");
    }
    return settings_reload(&(struct settings_version){ 0 }, SITE_CONF, false, error);
}

static int declare_node(struct settings **settings, const char *name, struct error *error)
{
    FREED char *pair = xasprintf("NodeName=%s", name);
    struct amendment creation = member_creation((const char **)&pair);
    struct settings *amended = settings_amend(*settings, &creation, error);
    settings_destroy(settings);
    *settings = amended;
    return amended ? 0 : -1;
}

/* The door's passport comes last, and shows that the rest is whole. */
static int write_keys(const struct settings *settings, const char *name, const char *address,
                      struct arena *arena, struct error *error)
{
    struct passport controller = { 0 }, door = { 0 };
    uint8_t gate_key[KEY_SIZE];
    passport_make_keys(&controller);
    passport_make_keys(&door);
    randombytes_buf(controller.signing_secret, KEY_SIZE);
    crypto_box_keypair(gate_key, door.gate_secret);
    struct member_plan plan = { .name = name,
                                .address = address,
                                .key = bytes_of(controller.public_key, KEY_SIZE),
                                .gate_key = bytes_of(gate_key, KEY_SIZE),
                                .is_node = node_on_host(settings, name),
                                .is_login = true };
    struct host hosts[2];
    if (member_controller(&plan, settings, arena, &hosts[0], error) < 0)
        return -1;
    plan.key = bytes_of(door.public_key, KEY_SIZE);
    if (member_door(&plan, settings, arena, &hosts[1], error) < 0)
        return -1;
    struct settings_version version = settings->version;
    version.roster = &(struct directory){ .hosts = hosts,
                                          .hosts_count = COUNT_OF(hosts),
                                          .changed_us = clock_wall_us() };
    if (host_set_up_controller(&controller, &version, settings->slurm_user, error) < 0 ||
        host_set_up_door(&door, &hosts[1], hosts, COUNT_OF(hosts), error) < 0)
        return -1;
    printf("%s is the controller of the cluster %s, at %s, and runs as %s.\n", name,
           settings->cluster_name, hosts[0].requests, settings->slurm_user);
    return 0;
}

static int found_cluster(struct init_options *options, struct arena *arena, struct error *error)
{
    struct host_options *host = &options->host;
    host->name = host->name ? host->name : host_own_name(arena);
    if (member_check_name(host->name, error) < 0 ||
        (host->address && address_check(host->address, error) < 0))
        return -1;
    OWNED(settings_destroy) struct settings *settings = install_conf(options, error);
    if (!settings || (options->is_node && !node_on_host(settings, host->name) &&
                      declare_node(&settings, host->name, error) < 0))
        return -1;
    const struct node_declaration *node = node_on_host(settings, host->name);
    const char *address = host->address ? host->address : host_own_address(arena);
    if (write_keys(settings, node ? node->name : host->name, address, arena, error) < 0)
        return -1;
    if (host->starts_nothing)
        services_tell_how_to_start();
    else if (services_start(false, error) < 0 || (node && site_await_node(node->name, error) < 0))
        return -1;
    puts("To add hosts, run sluice token here, and sluice join there.");
    return 0;
}

/* A standby has the settings only in its store, until it is to be the one where they are edited. */
static int write_out_settings(struct arena *arena, struct error *error)
{
    struct settings_version version;
    if (access(SITE_CONF, F_OK) == 0)
        return 0;
    if (settings_copy_load(SITE_CONTROLLER_HOME HOME_SETTINGS, arena, &version, error) < 0 ||
        host_make_folder(SITE_SETTINGS, error) < 0)
        return -1;
    for (size_t i = version.files_count; i-- > 0;) {
        const struct settings_file *file = &version.files[i];
        const char *name = text_after(file->path, SITE_SETTINGS "/");
        if (!name || strchr(name, '/'))
            report_warning("the settings also read %s; see that this host has it", file->path);
        else if (file_replace(file->path, file->text, 0644, error) < 0)
            return -1;
        else
            printf("Wrote %s, from the settings in force.\n", file->path);
    }
    return 0;
}

static int resume(const struct init_options *options, struct arena *arena, struct error *error)
{
    if (options->conf || options->cluster || options->host.name || options->host.address ||
        (options->is_node && !host_has(SERVICE_NODE)))
        return fail(error, ERROR_CODE_INVALID,
                    "this host is a controller already; edit " SITE_CONF ", and run scontrol "
                    "reconfigure. To begin anew, stop its daemons and remove " SITE_STATE);
    if (write_out_settings(arena, error) < 0 ||
        (!options->host.starts_nothing && services_start(true, error) < 0))
        return -1;
    puts("This host is a controller already.");
    return 0;
}

static int init(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct init_options options = { 0 };
    struct option_parser parser = { .table = &table, .target = &options, .arena = &arena };
    if (read_options_alone(&parser, argc, argv, "name a slurm.conf with --conf", error) < 0)
        return -1;
    if (host_check_root(error) < 0)
        return -1;
    bool has_door = host_has(SERVICE_BROKER) || host_has(SERVICE_NODE);
    if (has_door && host_has(SERVICE_CONTROLLER))
        return resume(&options, &arena, error);
    if (has_door || access(SITE_STORE, F_OK) == 0)
        return fail(error, ERROR_CODE_INVALID,
                    "this host belongs to a cluster already; to begin anew, stop its daemons and "
                    "move " SITE_STATE " away");
    return found_cluster(&options, &arena, error);
}

int init_main(int argc, char **argv)
{
    struct error error;
    return init(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
