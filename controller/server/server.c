#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/soon.h"
#include "controller/server/programs.h"
#include "controller/store/restore.h"
#include "controller/store/workers.h"

#include <sodium.h>
#include <unistd.h>

enum {
    KEPT_EVENTS = 1000000,
    ENVIRONMENT_MARGIN_SECONDS = 60,
    AWAITING_USERS_BYTES = 256 << 20,
    AWAITING_USERS_BYTES_PER_USER = 64 << 20,
};

struct instant instant_now(void)
{
    return (struct instant){ clock_wall_us(), clock_monotonic_us() };
}

/* While the store fails, requests are read so that they can be refused in words. */
static void push_back(struct server *server)
{
    size_t backlog = store_backlog(server->store) + outbox_size(server->outbox);
    bool paused = server->finishing || server->settling ||
                  (backlog > MAX_BACKLOG && !store_trouble(server->store));
    if (paused != server->paused)
        hub_pause(server->hub, paused);
    server->paused = paused;
}

/* The hub may read more after the round, just before the loop sleeps. */
void server_stir(struct server *server)
{
    push_back(server);
    ev_feed_event(server->loop, &server->round, EV_PREPARE);
}

static void on_connection_lost(void *context, uint32_t host)
{
    struct server *server = context;
    const struct host *lost = hub_host(server->hub, host);
    if (lost->node)
        core_node_unreachable(server->core, lost->name);
    server_stir(server);
}

static void on_committed(void *context)
{
    struct server *server = context;
    const struct error *trouble = store_trouble(server->store);
    if (trouble && !server->troubled) {
        log_error("%s", trouble->message);
        outbox_refuse_views(server->outbox, trouble);
    }
    if (!trouble && server->troubled)
        log_info("the store takes changes again");
    server->troubled = trouble != NULL;
    outbox_flush(server->outbox);
    feed_publish(server->feed);
}

/* It only wakes the loop, whose next round does what is due. */
static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
}

static void wake_at(struct server *server, int64_t when_us)
{
    if (when_us == server->deadline_us && ev_is_active(&server->deadline))
        return;
    server->deadline_us = when_us;
    ev_timer_stop(server->loop, &server->deadline);
    if (when_us == INT64_MAX)
        return;
    int64_t wait_us = when_us - clock_monotonic_us();
    ev_timer_set(&server->deadline, wait_us > 0 ? (double)wait_us / MICROSECONDS_PER_SECOND : 0, 0);
    ev_timer_start(server->loop, &server->deadline);
}

/* After each batch of requests. The core advances before the commit begins, so that a job's
 * submission and its start are written together. It starts nothing that could not be stored. */
static void on_round(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct server *server = CONTAINER_OF(watcher, struct server, round);
    reconfiguration_advance(server);
    struct instant now = instant_now();
    statistics_advance(server, now);
    int64_t next_us = replies_forget(server->replies, now.monotonic_us);
    push_back(server);
    if (!server->paused && !store_trouble(server->store)) {
        int64_t due_us = core_advance(server->core, now);
        next_us = due_us < next_us ? due_us : next_us;
    }
    programs_advance(server);
    keeper_advance(server->keeper);
    store_commit(server->store);
    outbox_flush(server->outbox);
    mailer_flush(server->mailer);
    wake_at(server, next_us);
}

struct restoration {
    struct server *server;
    struct core *core;
    bool is_first;
};

static void apply_row(void *context, enum table table, uint64_t key, const void *record)
{
    struct restoration *restoration = context;
    core_apply(restoration->core, table, key, record);
    if (table == TABLE_IDENTITIES && restoration->is_first)
        users_recall(restoration->server->users, record);
}

static void apply_reply(void *context, const struct stored_reply *reply)
{
    recall_reply(((struct restoration *)context)->server, reply);
}

/* For how long the core keeps a job that has ended. A MinJobAge of zero means for ever. */
static int64_t seconds_in_queue(const struct settings *settings)
{
    return settings->min_job_age ? settings->min_job_age : UINT32_MAX;
}

struct core *server_restore_core(struct server *server, const struct configuration *configuration,
                                 uint64_t *newest_event, struct error *error)
{
    OWNED(database_close) struct database *reader = store_open_reader(server->store, error);
    if (!reader)
        return NULL;
    const struct settings *settings = configuration->settings;
    struct restoration restoration = {
        .server = server,
        .core = core_new(settings, &server->key, configuration->operator_uid, &server->effects),
        .is_first = newest_event != NULL,
    };
    int64_t now_us = clock_wall_us();
    struct restorer restorer = {
        .context = &restoration,
        .row = apply_row,
        .reply = apply_reply,
        .rows_only = !restoration.is_first,
        .ended_since = now_us / MICROSECONDS_PER_SECOND - seconds_in_queue(settings),
        .now_us = now_us,
    };
    if (restore(reader, &restorer, newest_event ? newest_event : &(uint64_t){ 0 }, error) < 0)
        core_destroy(&restoration.core);
    return restoration.core;
}

static struct retention retention_for(const struct settings *settings)
{
    return (struct retention){ KEPT_EVENTS,
                               seconds_in_queue(settings) + ENVIRONMENT_MARGIN_SECONDS };
}

static struct directory directory_of(const struct server *server)
{
    return (struct directory){
        .hosts = server->configuration.roster->hosts,
        .hosts_count = server->configuration.roster->hosts_count,
        .signing_key = bytes_of(server->key.public_key, sizeof server->key.public_key),
        .fan_out = server->configuration.settings->tree_width,
    };
}

void server_apply_configuration(struct server *server)
{
    const struct settings *settings = server->configuration.settings;
    struct directory directory = directory_of(server);
    store_put(server->store, TABLE_SETTINGS, 0, &settings->version);
    store_set_retention(server->store, retention_for(settings));
    keeper_follow_settings(server->keeper);
    hub_reconfigure(server->hub, &directory, server->configuration.operator_uid);
}

/* If the stored settings cannot be read, opening the store most likely tells better why. */
static int open_store(struct server *server, struct error *error)
{
    FREED struct settings_version *stored = NULL;
    struct error unreadable;
    int peeked = restore_settings(server->options.state_folder, &stored, &unreadable);
    if (configuration_start(&server->options.paths, stored, &server->configuration, error) < 0)
        return -1;
    const struct settings *settings = server->configuration.settings;
    for (size_t i = 0; i < settings->warning_count; i++)
        log_warning("%s", settings->warnings[i]);
    struct store_options options = {
        .folder = server->options.state_folder,
        .cluster = settings->cluster_name,
        .retention = retention_for(settings),
        .committed = on_committed,
        .context = server,
    };
    server->store = store_open(server->loop, &options, error);
    if (server->store && peeked < 0)
        *error = unreadable;
    return server->store ? peeked : -1;
}

static int open_hub(struct server *server, struct error *error)
{
    static const struct hub_handlers handlers = { on_request, on_connection_lost };
    struct directory directory = directory_of(server);
    server->hub = hub_new(server->loop, server->options.passport, &directory,
                          server->configuration.operator_uid, &handlers, server, error);
    return server->hub ? 0 : -1;
}

static int start(struct server *server, struct error *error)
{
    uint64_t newest_event = 0;
    if (open_store(server, error) < 0)
        return -1;
    server->core = server_restore_core(server, &server->configuration, &newest_event, error);
    if (!server->core || open_hub(server, error) < 0)
        return -1;
    server->outbox =
        outbox_new(server->loop, server->store, server->hub, on_connection_lost, server, error);
    if (!server->outbox)
        return -1;
    const char *cluster = server->configuration.settings->cluster_name;
    server->archive = archive_new(server->loop, server->store, server->hub, cluster, error);
    if (!server->archive || !(server->keeper = keeper_new(server, error)))
        return -1;
    server->feed = feed_new(server->store, server->hub, server->archive, newest_event);
    server->mailer = mailer_new(server->loop, server->store);
    server_apply_configuration(server);
    core_start(server->core, instant_now());
    ev_prepare_start(server->loop, &server->round);
    log_info("Sluice %s controls the cluster %s at %s", sluice_version, cluster,
             server->options.passport->listen);
    return 0;
}

struct server *server_new(struct ev_loop *loop, const struct server_options *options,
                          struct error *error)
{
    struct server *server = xmalloc(sizeof *server);
    *server = (struct server){
        .loop = loop,
        .options = *options,
        .effects = effects_for(server),
        .statistics = statistics_new(),
        .replies = replies_new(),
        .users = users_new(loop),
        .settings_reader = workers_new(loop, "settings", 1),
        .awaiting_users = { "submissions waiting for the name service", AWAITING_USERS_BYTES,
                            AWAITING_USERS_BYTES_PER_USER },
    };
    gethostname(server->hostname, sizeof server->hostname - 1);
    signing_key_derive(options->passport->secret_key, &server->key);
    ev_init(&server->deadline, on_deadline);
    ev_prepare_init(&server->round, on_round);
    ev_set_priority(&server->round, SOON_GATHER);
    if (start(server, error) < 0)
        server_destroy(&server);
    return server;
}

int server_finish(struct server *server, struct error *error)
{
    server->finishing = true;
    push_back(server);
    while (!store_trouble(server->store) &&
           (store_durable(server->store) < store_written(server->store) ||
            outbox_size(server->outbox) > 0))
        ev_run(server->loop, EVRUN_ONCE);
    if (store_durable(server->store) == store_written(server->store))
        return 0;
    return fail(error, ERROR_CODE_STORE,
                "stopping without the last changes, none of which was acknowledged");
}

void server_destroy(struct server **pointer)
{
    struct server *server = *pointer;
    if (!server)
        return;
    ev_prepare_stop(server->loop, &server->round);
    ev_timer_stop(server->loop, &server->deadline);
    programs_release(server);
    reconfigurations_release(server);
    users_destroy(&server->users);
    mailer_destroy(&server->mailer);
    feed_destroy(&server->feed);
    keeper_destroy(&server->keeper);
    archive_destroy(&server->archive);
    outbox_destroy(&server->outbox);
    if (server->hub)
        hub_destroy(&server->hub);
    store_close(&server->store);
    core_destroy(&server->core);
    statistics_release(&server->statistics);
    configuration_release(&server->configuration);
    replies_destroy(&server->replies);
    sodium_memzero(&server->key, sizeof server->key);
    free(server);
    *pointer = NULL;
}
