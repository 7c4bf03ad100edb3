/* The life of the office's server: it is loaded, kept warm, started and dropped, as the replica's
 * duty changes. */
#include "controller/server/office_parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "controller/server/settings_copy.h"
#include "controller/store/restore.h"

static void keep_alive(void *context)
{
    struct office *office = context;
    if (office->replica)
        replica_keep_alive(office->replica);
}

static bool is_in_step(void *context)
{
    struct office *office = context;
    struct controller_status status = { .in_step = true };
    if (office->replica)
        replica_describe(office->replica, &status);
    return status.in_step;
}

void duty_absorb(void *context, const struct shipped_commit *commit)
{
    struct office *office = context;
    bool has_settings = !commit;
    for (size_t i = 0; commit && i < commit->writes_count; i++)
        has_settings |=
            commit->writes[i].kind == WRITE_KIND_PUT && commit->writes[i].table == TABLE_SETTINGS;
    if (has_settings)
        office->settings_commit = commit ? commit->position->commits : UINT64_MAX;
    office->has_new_settings |= has_settings;
    bool follows = office->stage >= SERVER_NEW && office->stage <= SERVER_WARM;
    if (commit && !office->first_noted)
        office->first_noted = commit->position->commits;
    office->is_stale =
        office->is_stale || has_settings || !follows || !server_note_commit(office->server, commit);
}

static int read_configuration(const struct office *office, bool from_files,
                              struct configuration *out, struct error *error)
{
    FREED struct settings_version *stored = NULL;
    if (restore_settings(office->options.state_folder, &stored, error) < 0)
        return -1;
    const char *copy = office->options.paths.copy;
    if (copy && (from_files || !stored) && settings_copy_consult(copy, &stored, error) < 0)
        return -1;
    if (from_files || !stored || !stored->roster)
        return configuration_start(&office->options.paths, stored, out, error);
    return configuration_recall(stored, out, error);
}

void duty_follow_settings(struct office *office)
{
    OWNED(configuration_release) struct configuration configuration = { 0 };
    struct error error;
    if (!office->has_new_settings ||
        (!store_is_idle(office->store) &&
         store_position(office->store).commits < office->settings_commit))
        return;
    office->has_new_settings = false;
    if (read_configuration(office, false, &configuration, &error) < 0)
        log_error("cannot use the other controller's settings: %s", error.message);
    else
        office_configure(office, &configuration);
}

void duty_make_server(struct office *office)
{
    struct server_host host = { .store = office->store,
                                .hub = office->hub,
                                .key = &office->key,
                                .configure = office_configure,
                                .keep_alive = keep_alive,
                                .is_in_step = is_in_step,
                                .context = office };
    office->server = server_new(office->loop, &office->options, &host);
    office->stage = SERVER_NEW;
    office->is_stale = false;
    office->first_noted = 0;
}

static void load_server(struct task *task)
{
    struct office *office = CONTAINER_OF(task, struct office, loading);
    OWNED(configuration_release) struct configuration configuration = { 0 };
    if (office->stage == SERVER_COMPLETING) {
        office->load_result = server_complete(office->server, &office->load_error);
        return;
    }
    office->load_result =
        read_configuration(office, office->reads_files, &configuration, &office->load_error);
    if (office->load_result == 0)
        office->load_result = server_load(office->server, &configuration, &office->load_error);
}

static void give_up(struct office *office)
{
    office->has_failed = true;
    ev_break(office->loop, EVBREAK_ALL);
}

static void on_loaded(struct task *task)
{
    struct office *office = CONTAINER_OF(task, struct office, loading);
    office->stage = office->stage == SERVER_LOADING ? SERVER_WARM : SERVER_READY;
    if (office->load_result < 0 && !office->is_stale)
        give_up(office);
    else if (office->stage == SERVER_WARM && !office->is_stale)
        log_info("this controller has the queue in memory");
}

int duty_start_server(struct office *office, struct error *error)
{
    steady_learn(&office->steady, clock_steady_us());
    if (server_start(office->server, error) < 0)
        return -1;
    office->stage = SERVER_RUNNING;
    office->reads_files = office->has_new_settings = false;
    standing_announce_start(office);
    log_info("Sluice %s controls the cluster %s at %s", sluice_version, office->cluster,
             office->options.passport->listen);
    return 0;
}

/* To what it was doing this is a crash, which everything is made to survive. */
static void drop_server(struct office *office)
{
    if (office->stage == SERVER_RUNNING)
        log_info("no longer in control");
    server_destroy(&office->server);
    office->stage = SERVER_NONE;
    hub_pause(office->hub, false);
}

static void load_in_background(struct office *office, int stage)
{
    office->stage = stage;
    office->loading = (struct task){ .work = load_server, .done = on_loaded };
    workers_add(office->loader, &office->loading);
}

static void keep_warm(struct office *office)
{
    if (office->stage == SERVER_WARM && !office->is_stale)
        office->is_stale = !server_catch_up(office->server);
    if (office->stage == SERVER_WARM && !office->is_stale)
        server_admit_peers(office->server);
    if (office->is_stale && office->stage != SERVER_LOADING && office->stage != SERVER_COMPLETING)
        drop_server(office);
    if (office->stage == SERVER_NONE)
        duty_make_server(office);
    /* Under load, a follower's store may never be idle. */
    bool is_readable =
        store_is_idle(office->store) ||
        (office->first_noted && store_position(office->store).commits + 1 >= office->first_noted);
    if (office->stage == SERVER_NEW && is_readable)
        load_in_background(office, SERVER_LOADING);
}

bool duty_advance(struct office *office, enum duty duty)
{
    if (office->stage == SERVER_RUNNING) {
        if (duty == DUTY_WIND_DOWN || duty == DUTY_SERVE)
            server_wind_down(office->server, duty == DUTY_WIND_DOWN || office->finishing);
        if (duty == DUTY_SERVE || (duty == DUTY_WIND_DOWN && !server_is_drained(office->server)))
            return false;
        drop_server(office);
        return true;
    }
    store_commit(office->store); /* first, so that the other does not wait for this one's core */
    if (office->finishing)
        return false;
    bool is_wanted = duty == DUTY_PREPARE || duty == DUTY_SERVE;
    office->is_stale |= office->stage == SERVER_READY && !is_wanted;
    keep_warm(office);
    if (office->stage == SERVER_WARM && is_wanted && store_is_idle(office->store))
        load_in_background(office, SERVER_COMPLETING);
    if (office->stage == SERVER_READY && duty == DUTY_SERVE &&
        duty_start_server(office, &office->load_error) < 0)
        give_up(office);
    return false;
}
