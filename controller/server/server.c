#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/soon.h"
#include "controller/server/group_updates.h"
#include "controller/server/guests.h"
#include "controller/server/keys.h"
#include "controller/server/programs.h"
#include "controller/server/trigger_programs.h"
#include "controller/store/workers.h"
#include "schemas/values/trigger.h"

#include <sys/param.h>

enum {
    KEPT_EVENTS = 1000000,
    COMMIT_PATIENCE_US = 5000,
    ENVIRONMENT_MARGIN_SECONDS = 60,
    AWAITING_USERS_BYTES = 256 << 20,
    AWAITING_USERS_BYTES_PER_USER = 64 << 20,
};

struct instant instant_now(void)
{
    int64_t wall_us = clock_wall_us();
    return (struct instant){ wall_us, clock_monotonic_us(), wall_us - clock_steady_us() };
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

void server_connection_lost(void *context, uint32_t host)
{
    struct server *server = context;
    const struct host *lost = hub_host(server->hub, host);
    if (lost->node)
        core_node_unreachable(server->core, lost->name);
    if (lost->peer)
        liaison_heard_from(server->liaison, lost->name);
    server_stir(server);
}

void server_tell(struct server *server, const struct cluster_news *news)
{
    core_tell(server->core, instant_now(), news);
    server_stir(server);
}

void server_committed(struct server *server)
{
    const struct error *trouble = store_trouble(server->store);
    if (trouble && !server->troubled)
        outbox_refuse_views(server->outbox, trouble);
    if (server->troubled != (trouble != NULL))
        core_tell(server->core, instant_now(),
                  trouble ? &(struct cluster_news){ "STORE_FAILED", trouble->message,
                                                    .trigger_kinds = TRIGGER_ON(DATABASE_FAILURE) }
                          : &(struct cluster_news){
                                "STORE_RECOVERED", .trigger_kinds = TRIGGER_ON(DATABASE_RESUMED) });
    server->troubled = trouble != NULL;
    outbox_flush(server->outbox);
    archive_committed(server->archive);
    server_stir(server);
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

/* What nodes report can wait a little for company. A commit of its own would often be in the way of
 * one that a user waits for, as when srun ends. Returns when to look again. */
static int64_t commit_when_due(struct server *server, int64_t now_us)
{
    if (!server->commit_due_us)
        server->commit_due_us = now_us + COMMIT_PATIENCE_US;
    if (outbox_has_only_receipts(server->outbox) && !archive_awaits_commit(server->archive) &&
        now_us < server->commit_due_us)
        return server->commit_due_us;
    server->commit_due_us = 0;
    store_commit(server->store);
    return INT64_MAX;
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
    if (requests_advance(server))
        next_us = now.monotonic_us;
    push_back(server);
    liaison_follow_core(server->liaison);
    now = instant_now();
    if (!server->paused && !store_trouble(server->store)) {
        int64_t due_us = core_advance(server->core, now);
        turns_match(server->turns, clock_monotonic_us() - now.monotonic_us);
        next_us = MIN(next_us, due_us);
    }
    int64_t groups_due_us = group_updates_advance(server, now.monotonic_us);
    next_us = MIN(next_us, groups_due_us);
    programs_advance(server);
    guests_advance(server);
    int64_t keys_due_us = keys_advance(server);
    next_us = MIN(next_us, keys_due_us);
    trigger_programs_advance(server);
    keeper_advance(server->keeper);
    int64_t commit_due_us = commit_when_due(server, now.monotonic_us);
    outbox_flush(server->outbox);
    int64_t events_due_us = herald_advance(server->herald, now.monotonic_us,
                                           server->configuration.settings->accounting.private_data);
    mailer_flush(server->mailer);
    liaison_flush(server->liaison);
    wake_at(server, MIN(next_us, MIN(commit_due_us, events_due_us)));
}

int64_t seconds_in_queue(const struct settings *settings)
{
    return settings->min_job_age ? settings->min_job_age : UINT32_MAX;
}

struct retention server_retention(const struct settings *settings)
{
    return (struct retention){ KEPT_EVENTS,
                               seconds_in_queue(settings) + ENVIRONMENT_MARGIN_SECONDS };
}

void server_apply_configuration(struct server *server)
{
    struct settings_version version = server->configuration.settings->version;
    version.roster = server->configuration.roster;
    store_put(server->store, TABLE_SETTINGS, 0, &version);
    keeper_follow_settings(server->keeper);
    liaison_follow_roster(server->liaison);
    vetting_follow_settings(server);
    server->host.configure(server->host.context, &server->configuration);
}

int server_start(struct server *server, struct error *error)
{
    server->statistics = statistics_new();
    server->outbox =
        outbox_new(server->loop, server->store, server->hub, server_connection_lost, server, error);
    if (!server->outbox)
        return -1;
    const char *cluster = server->configuration.settings->cluster_name;
    server->archive = archive_new(server->loop, server->store, server->outbox, cluster, error);
    if (!server->archive || !(server->keeper = keeper_new(server, error)))
        return -1;
    server->herald =
        herald_new(server->store, server->hub, ask_archive, server, server->newest_event);
    server->mailer = mailer_new(server->loop, server->store);
    server->liaison = liaison_new(server);
    server_apply_configuration(server);
    core_start(server->core, instant_now());
    liaison_follow_core(server->liaison);
    ev_prepare_start(server->loop, &server->round);
    server_stir(server);
    return 0;
}

struct server *server_new(struct ev_loop *loop, const struct server_options *options,
                          const struct server_host *host)
{
    struct server *server = xmalloc(sizeof *server);
    *server = (struct server){
        .loop = loop,
        .options = *options,
        .host = *host,
        .store = host->store,
        .hub = host->hub,
        .effects = effects_for(server),
        .replies = replies_new(),
        .users = users_new(loop),
        .turns = turns_new(),
        .settings_reader = workers_new(loop, "settings", 1),
        .awaiting_users = { "submissions waiting for the name service", AWAITING_USERS_BYTES,
                            AWAITING_USERS_BYTES_PER_USER },
    };
    ev_init(&server->deadline, on_deadline);
    ev_prepare_init(&server->round, on_round);
    ev_set_priority(&server->round, SOON_GATHER);
    return server;
}

void server_wind_down(struct server *server, bool winds_down)
{
    if (winds_down == server->finishing)
        return;
    server->finishing = winds_down;
    server_stir(server);
}

bool server_is_drained(const struct server *server)
{
    return store_durable(server->store) == store_written(server->store) &&
           outbox_size(server->outbox) == 0;
}

bool server_is_shut_down(const struct server *server, uint32_t *by_host)
{
    *by_host = server->shut_down_by;
    return server->is_shut_down;
}

void server_destroy(struct server **pointer)
{
    struct server *server = *pointer;
    if (!server)
        return;
    ev_prepare_stop(server->loop, &server->round);
    ev_timer_stop(server->loop, &server->deadline);
    loading_release(server);
    programs_release(server);
    vetting_release(server);
    guests_release(server);
    checkups_release(server);
    trigger_programs_release(server);
    reconfigurations_release(server);
    turns_destroy(&server->turns);
    users_destroy(&server->users);
    liaison_destroy(&server->liaison);
    mailer_destroy(&server->mailer);
    herald_destroy(&server->herald);
    keeper_destroy(&server->keeper);
    archive_destroy(&server->archive);
    outbox_destroy(&server->outbox);
    core_destroy(&server->core);
    statistics_release(&server->statistics);
    configuration_release(&server->configuration);
    replies_destroy(&server->replies);
    free(server);
    *pointer = NULL;
}
