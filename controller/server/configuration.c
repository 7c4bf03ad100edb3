#include "controller/server/configuration.h"

#include "broker/bus/hosts.h"
#include "broker/keys/member.h"
#include "broker/keys/passport.h"
#include "broker/runtime/log.h"
#include "broker/runtime/places.h"
#include "controller/server/name_service.h"
#include "controller/server/vetting.h"
#include "schemas/base/text.h"
#include "schemas/settings/amendments.h"
#include "schemas/settings/keys.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static int find_operator(struct configuration *configuration, struct error *error)
{
    if (name_service_uid(configuration->settings->slurm_user, &configuration->operator_uid, error) <
        0)
        return fail_within(error, "SlurmUser");
    /* Root, the default, is an operator in any case. */
    if (configuration->operator_uid == 0)
        configuration->operator_uid = getuid();
    return 0;
}

static int read_roster(const char *path, struct configuration *out, struct error *error)
{
    SCOPED_ARENA(arena);
    struct directory roster = { 0 };
    if (!path)
        return 0;
    if (roster_load(path, &arena, &roster, error) < 0)
        return -1;
    out->roster = wire_clone(&directory_type, &roster);
    return 0;
}

void configuration_inherit_roster(struct configuration *configuration,
                                  const struct directory *earlier)
{
    SCOPED_ARENA(arena);
    FREED struct directory *own = configuration->roster;
    struct directory merged = earlier ? *earlier : (struct directory){ 0 };
    size_t count = own ? own->hosts_count : 0;
    struct host *hosts = ARENA_NEW(&arena, struct host, count + merged.hosts_count);
    for (size_t i = 0; i < count; i++)
        hosts[i] = own->hosts[i];
    for (size_t i = 0; i < merged.hosts_count; i++)
        if (!own || merged.hosts[i].enrolment)
            hosts[count++] = merged.hosts[i];
    merged.hosts = hosts;
    merged.hosts_count = count;

    OWNED(hosts_release) struct hosts index = { 0 };
    const struct settings *settings = configuration->settings;
    hosts_replace(&index, &merged);
    for (size_t i = 0; i < settings->node_count; i++) {
        const struct host *host = hosts_named(&index, settings->nodes[i].name);
        if (host && host->node && host->enrolment)
            hosts[host - index.directory->hosts].address =
                member_endpoint(settings, &settings->nodes[i], host->enrolment->address, &arena);
    }
    configuration->roster = wire_clone(&directory_type, &merged);
}

/* A slip of the pen there would otherwise cut every host off for good. */
void configuration_warn_of_fixtures(struct configuration *configuration,
                                    const struct configuration_paths *paths)
{
    SCOPED_ARENA(arena);
    struct settings *settings = configuration->settings;
    const struct directory *roster = configuration->roster;
    const struct place place = { paths->conf, 0 };
    if (!paths->copy)
        return;
    if (configuration->operator_uid != getuid())
        warn_at(settings, place,
                "the controller does not run as SlurmUser; stop it, run chown -R "
                "%s: " SITE_CONTROLLER_HOME ", and start it",
                settings->slurm_user);
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++) {
        if (!host->controller || !host->enrolment)
            continue;
        struct member_plan plan = { .name =
                                        arena_strndup(&arena, host->name, strcspn(host->name, "@")),
                                    .address = host->enrolment->address };
        struct host wanted;
        if (member_controller(&plan, settings, &arena, &wanted, &(struct error){ 0 }) == 0 &&
            !text_equal(wanted.requests, host->requests))
            warn_at(settings, place,
                    "the controller %s stays at %s, where the hosts know it; to move one, have it "
                    "join as the standby",
                    plan.name, host->requests);
    }
}

static int recall_settings(const struct settings_version *stored, struct configuration *out,
                           struct error *error)
{
    out->settings = settings_load_version(stored, NULL, error);
    if (!out->settings || find_operator(out, error) < 0)
        return fail_within(error, "the stored settings");
    return 0;
}

int configuration_recall(const struct settings_version *stored, struct configuration *out,
                         struct error *error)
{
    out->roster = wire_clone(&directory_type, stored->roster);
    return recall_settings(stored, out, error);
}

int configuration_start(const struct configuration_paths *paths,
                        const struct settings_version *stored, struct configuration *out,
                        struct error *error)
{
    if (paths->copy && stored && access(paths->conf, F_OK) < 0 && errno == ENOENT)
        return configuration_recall(stored, out, error);
    out->settings = settings_reload(stored ? stored : &(struct settings_version){ 0 }, paths->conf,
                                    stored != NULL, error);
    if (!out->settings || find_operator(out, error) < 0 ||
        vetting_try(out->settings, paths->conf, error) < 0) {
        if (!stored)
            return -1;
        log_error("%s", error->message);
        log_error("THE SETTINGS ON DISK ARE REFUSED: running on version %" PRIu64
                  " from the store; mend the file, and run scontrol reconfigure",
                  stored->number);
        settings_destroy(&out->settings);
        if (recall_settings(stored, out, error) < 0)
            return -1;
    }
    if (read_roster(paths->roster, out, error) < 0)
        return -1;
    configuration_inherit_roster(out, stored ? stored->roster : NULL);
    configuration_warn_of_fixtures(out, paths);
    return 0;
}

int configuration_reload(const struct configuration *current,
                         const struct configuration_paths *paths, bool as_restart,
                         struct configuration *out, struct error *error)
{
    if (paths->copy && access(paths->conf, F_OK) < 0 && errno == ENOENT)
        return fail(error, ERROR_CODE_INVALID,
                    "the controller in control has no %s; let the other take over, or run sluice "
                    "init on this one to write out the settings in force",
                    paths->conf);
    out->settings = settings_reload(&current->settings->version, paths->conf, as_restart, error);
    if (!out->settings)
        return -1;
    if (!text_equal(out->settings->cluster_name, current->settings->cluster_name))
        return fail(error, ERROR_CODE_INVALID,
                    "%s: ClusterName cannot change, since the store belongs to %s; set it back",
                    paths->conf, current->settings->cluster_name);
    if (vetting_try(out->settings, paths->conf, error) < 0)
        return -1;
    return find_operator(out, error) < 0 ? -1 : read_roster(paths->roster, out, error);
}

int configuration_amend(const struct configuration *current, const struct amendment *amendment,
                        struct configuration *out, struct error *error)
{
    *out = (struct configuration){
        .settings = settings_amend(current->settings, amendment, error),
        .operator_uid = current->operator_uid,
    };
    return out->settings ? 0 : -1;
}

void configuration_release(struct configuration *configuration)
{
    settings_destroy(&configuration->settings);
    free(configuration->roster);
    *configuration = (struct configuration){ 0 };
}
