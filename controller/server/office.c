#include "controller/server/office_parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/restart.h"
#include "broker/runtime/soon.h"
#include "controller/server/settings_copy.h"
#include "controller/store/lineage.h"
#include "controller/store/restore.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <sodium.h>
#include <unistd.h>

static void stir(void *context)
{
    struct office *office = context;
    ev_feed_event(office->loop, &office->round, EV_PREPARE);
}

static struct directory directory_of(const struct office *office,
                                     const struct configuration *configuration)
{
    const struct plugin_settings *plugins = &configuration->settings->plugins;
    return (struct directory){
        .hosts = configuration->roster->hosts,
        .hosts_count = configuration->roster->hosts_count,
        .signing_key = bytes_of(office->key.public_key, sizeof office->key.public_key),
        .plugins = plugins->auth || plugins->task ? plugins : NULL,
        .fan_out = configuration->settings->tree_width,
        .cluster = cluster_tag(configuration->settings->cluster_name),
        .invitations = configuration->roster->invitations,
        .invitations_count = configuration->roster->invitations_count,
    };
}

static char *name_host(const struct office *office, const struct settings *settings)
{
    char name[256] = "";
    const char *own = office->options.passport->name;
    if (office->options.paths.copy)
        return xstrndup(own, strcspn(own, "@"));
    if (office->replica && settings->standby.host)
        return xstrdup(replica_is_primary(office->replica) ? settings->controller_host
                                                           : settings->standby.host);
    gethostname(name, sizeof name - 1);
    return xstrdup(name);
}

/* Why a site's controller has to start anew for this roster, or NULL. */
static const char *find_upheaval(const struct office *office, const struct directory *roster)
{
    const struct passport *passport = office->options.passport;
    for (size_t i = 0; i < roster->hosts_count; i++) {
        if (!text_equal(roster->hosts[i].name, passport->name))
            continue;
        if (!bytes_equal(roster->hosts[i].key, bytes_of(passport->public_key, KEY_SIZE)))
            return office->stage == SERVER_RUNNING ? "this controller has a new key" : NULL;
        if (!replica_partner(roster, passport->name) != !office->replica)
            return office->replica ? "the other controller is revoked" : "a standby has joined";
    }
    return NULL;
}

void office_configure(void *context, const struct configuration *configuration)
{
    struct office *office = context;
    const struct settings *settings = configuration->settings;
    struct directory directory = directory_of(office, configuration);
    store_set_retention(office->store, server_retention(settings));
    const char *copy = office->options.paths.copy;
    if (copy)
        settings_copy_write(copy, configuration);
    hub_reconfigure(office->hub, &directory, configuration->operator_uid);
    const char *upheaval = copy ? find_upheaval(office, configuration->roster) : NULL;
    if (upheaval)
        daemon_restart(office->loop, upheaval);
    else if (office->replica)
        replica_configure(office->replica, configuration->roster, settings);
    else if (replica_partner(configuration->roster, office->options.passport->name))
        log_warning("the roster's second controller is used only after this one's restart");
    else if (settings->standby.host && !copy)
        log_warning("the standby %s is not in the roster, so there is none",
                    settings->standby.host);
    free(office->host);
    office->host = name_host(office, settings);
    log_configure(&settings->controller_log, office->host);
}

/* A guest asks both controllers, again and again. */
static void on_guest(void *context, const struct guest_request *guest)
{
    struct office *office = context;
    if (office->stage == SERVER_RUNNING && !office->steps_aside)
        server_take_guest(office->server, guest);
}

static void on_hub_request(void *context, uint32_t host, const struct sender *sender,
                           const struct message *message)
{
    struct office *office = context;
    bool serves = office->stage == SERVER_RUNNING && !office->steps_aside;
    struct incoming request = { .host = host, .sender = *sender, .message = *message };
    struct envelope *envelope = &request.message.envelope;
    if (sender->host->peer || envelope->cluster == hub_directory(office->hub)->directory->cluster)
        envelope->cluster = 0;
    /* The door asks again, of whichever controller says that it is in control. */
    if (!serves && (!envelope->controller || envelope->cluster))
        return;
    struct error error;
    if (!envelope->cluster && standing_answer(office, &request)) {
        stir(office);
    } else if (serves) {
        server_take_request(office->server, &request);
    } else {
        error_set(&error, ERROR_CODE_UNREACHABLE, "%s is not in control", office->host);
        incoming_refuse(&request, office->hub, &error);
    }
}

static void on_reconnected(void *context, uint32_t host)
{
    struct office *office = context;
    if (office->stage == SERVER_RUNNING)
        server_connection_lost(office->server, host);
}

static void on_grant(void *context, struct sender *sender)
{
    struct office *office = context;
    if (office->stage == SERVER_RUNNING)
        server_grant(office->server, sender);
}

static void on_durable(void *context)
{
    struct office *office = context;
    if (office->stage == SERVER_RUNNING)
        server_committed(office->server);
}

/* Doors keep their requests for whoever serves next, so users see a pause and no refusal. */
static void tell_standing(struct office *office)
{
    const struct reign *reign = store_reign(office->store);
    const struct error *trouble = store_trouble(office->store);
    struct controller_status status = { 0 };
    if (trouble && office->stage == SERVER_RUNNING)
        replica_describe(office->replica, &status);
    office->steps_aside =
        trouble && (status.may_take_over || replica_may_be_ahead(office->replica));
    hub_set_standing(office->hub,
                     &(struct hub_standing){
                         office->stage == SERVER_RUNNING && !office->steps_aside, reign->epoch,
                         office->steps_aside ? trouble->message : replica_trouble(office->replica),
                         reign->witness });
}

static void on_committed(void *context)
{
    struct office *office = context;
    const struct error *trouble = store_trouble(office->store);
    if (trouble && !office->is_troubled)
        log_error("%s", trouble->message);
    if (!trouble && office->is_troubled)
        log_info("the store takes changes again");
    office->is_troubled = trouble != NULL;
    if (office->replica)
        replica_committed(office->replica);
    if (office->replica && trouble)
        tell_standing(office);
    on_durable(office);
}

static void on_round(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct office *office = CONTAINER_OF(watcher, struct office, round);
    struct replica *replica = office->replica;
    if (office->has_failed)
        return;
    steady_note(&office->steady);
    takeovers_advance(office);
    if (!replica)
        return;
    standing_watch_other(office);
    replica_set_warm(replica, office->stage >= SERVER_WARM && !office->is_stale);
    while (duty_advance(office, replica_advance(replica, office->stage == SERVER_RUNNING)))
        continue;
    tell_standing(office);
    takeovers_advance(office);
    /* A server commits in its own round, when the core has advanced. */
    if (store_reign_is_changing(office->store))
        store_commit(office->store);
    duty_follow_settings(office);
}

/* If the stored settings cannot be read, opening the store most likely tells better why. */
static int open_store(struct office *office, struct configuration *configuration,
                      struct error *error)
{
    FREED struct settings_version *stored = NULL;
    struct error unreadable;
    int peeked = restore_settings(office->options.state_folder, &stored, &unreadable);
    const char *copy = office->options.paths.copy;
    if ((copy && settings_copy_consult(copy, &stored, error) < 0) ||
        configuration_start(&office->options.paths, stored, configuration, error) < 0)
        return -1;
    const struct settings *settings = configuration->settings;
    for (size_t i = 0; i < settings->warning_count; i++)
        log_warning("%s", settings->warnings[i]);
    office->cluster = xstrdup(settings->cluster_name);
    struct store_options options = {
        .folder = office->options.state_folder,
        .cluster = settings->cluster_name,
        .holder = office->options.passport->name,
        .retention = server_retention(settings),
        .committed = on_committed,
        .context = office,
    };
    office->store = store_open(office->loop, &options, error);
    if (office->store && peeked < 0)
        *error = unreadable;
    return office->store ? peeked : -1;
}

/* Should it get a standby later, it need not wait for that. Doors that still know of an earlier one
 * obey only a newer epoch. */
static int start_alone(struct office *office, struct configuration *configuration,
                       struct error *error)
{
    const struct reign *old = store_reign(office->store);
    uint64_t epoch = old->epoch;
    if (old->leader != old->store || !old->alone || old->witness) {
        if (epoch)
            log_warning("the roster has no other controller any more: taking control by force");
        epoch = epoch_far_ahead(epoch);
        store_set_reign(office->store, &(struct reign){ .epoch = epoch,
                                                        .leader = old->store,
                                                        .term = random_u64(),
                                                        .alone = true });
    }
    duty_make_server(office);
    if (server_load(office->server, configuration, error) < 0 ||
        server_complete(office->server, error) < 0 || duty_start_server(office, error) < 0)
        return -1;
    hub_set_standing(office->hub, &(struct hub_standing){ .serves = true, .epoch = epoch });
    return 0;
}

static int start_as_pair(struct office *office, const struct configuration *configuration,
                         struct error *error)
{
    struct replica_options options = {
        .passport = office->options.passport,
        .store = office->store,
        .steady = &office->steady,
        .folder = office->options.state_folder,
        .signing_key = bytes_of(office->key.public_key, sizeof office->key.public_key),
        .absorbed = duty_absorb,
        .confirmed = on_durable,
        .stir = stir,
        .context = office,
    };
    if (replica_check_roster(configuration->roster, options.passport, error) < 0 ||
        !(office->replica = replica_new(office->loop, &options, error)))
        return -1;
    office_configure(office, configuration);
    const struct reign *reign = store_reign(office->store);
    office->reads_files = replica_is_primary(office->replica) || reign->leader == reign->store;
    log_info("Sluice %s is one of two controllers of the cluster %s", sluice_version,
             office->cluster);
    return 0;
}

static int start(struct office *office, struct error *error)
{
    static const struct hub_handlers handlers = { on_hub_request, on_reconnected, on_grant,
                                                  on_guest };
    OWNED(configuration_release) struct configuration configuration = { 0 };
    const struct passport *passport = office->options.passport;
    if (open_store(office, &configuration, error) < 0)
        return -1;
    steady_recall(&office->steady, office->options.state_folder);
    struct directory directory = directory_of(office, &configuration);
    office->hub = hub_new(office->loop, passport, &directory, configuration.operator_uid, &handlers,
                          office, error);
    if (!office->hub)
        return -1;
    ev_prepare_start(office->loop, &office->round);
    return replica_partner(configuration.roster, passport->name)
               ? start_as_pair(office, &configuration, error)
               : start_alone(office, &configuration, error);
}

struct office *office_new(struct ev_loop *loop, const struct server_options *options,
                          struct error *error)
{
    struct office *office = xmalloc(sizeof *office);
    *office = (struct office){ .loop = loop,
                               .options = *options,
                               .loader = workers_new(loop, "restore", 1) };
    const struct passport *passport = options->passport;
    if (passport_has_signing_secret(passport))
        signing_key_of(passport->signing_secret, &office->key);
    else
        signing_key_derive(passport->secret_key, &office->key);
    ev_prepare_init(&office->round, on_round);
    ev_set_priority(&office->round, SOON_WRITE);
    if (start(office, error) < 0)
        office_destroy(&office);
    return office;
}

void office_reload(struct office *office)
{
    if (office->stage == SERVER_RUNNING)
        server_reload(office->server);
    else
        log_info("not in control, so the settings are the other controller's");
}

/* After an upheaval it may never be heard from again in this life. */
static bool may_leave_the_other(const struct office *office)
{
    return daemon_is_restarting() && office->replica && store_is_idle(office->store);
}

int office_finish(struct office *office, struct error *error)
{
    if (office->has_failed) {
        *error = office->load_error;
        return -1;
    }
    office->finishing = true;
    if (office->stage != SERVER_RUNNING)
        return 0;
    uint32_t asker;
    bool was_asked = server_is_shut_down(office->server, &asker);
    server_wind_down(office->server, true);
    while (office->stage == SERVER_RUNNING && !store_trouble(office->store) &&
           !server_is_drained(office->server) && !may_leave_the_other(office))
        ev_run(office->loop, EVRUN_ONCE);
    if (daemon_is_restarting()) {
        hub_take_leave(office->hub, NO_ASKER);
        return 0;
    }
    if (was_asked && office->replica)
        replica_shut_down_other(office->replica);
    /* Nobody will be here to repeat the reply to scontrol, or the nodes' order to end. */
    if (was_asked)
        hub_take_leave(office->hub, asker);
    if (store_durable(office->store) == store_written(office->store))
        return 0;
    return fail(error, ERROR_CODE_STORE,
                "stopping without the last changes, none of which was acknowledged");
}

void office_destroy(struct office **pointer)
{
    struct office *office = *pointer;
    if (!office)
        return;
    workers_destroy(&office->loader);
    server_destroy(&office->server);
    takeovers_release(office);
    replica_destroy(&office->replica);
    hub_destroy(&office->hub);
    store_close(&office->store);
    ev_prepare_stop(office->loop, &office->round);
    sodium_memzero(&office->key, sizeof office->key);
    steady_release(&office->steady);
    free(office->cluster);
    free(office->host);
    free(office);
    *pointer = NULL;
}
