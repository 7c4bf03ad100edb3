/* New settings for a running controller, one change at a time. They are read on another thread.
 * Then no request is read until all is durable, and a new core is restored from the store, just as
 * after a restart, and takes over from the old one. */
#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/store/workers.h"
#include "schemas/base/text.h"
#include "schemas/settings/amendments.h"

#include <inttypes.h>

enum { MAX_QUEUED = 1024 };

struct reconfiguration {
    struct task task;
    struct server *server;
    struct incoming *request; /* NULL for SIGHUP */
    int64_t give_up_us;
    struct amendment *amendment; /* NULL to read the files */
    bool as_restart;

    struct configuration next;
    bool is_read;
    int result;
    struct error error;
    struct reconfiguration *later;
};

static void read_next(struct task *task)
{
    struct reconfiguration *change = CONTAINER_OF(task, struct reconfiguration, task);
    const struct server *server = change->server;
    change->result = change->amendment
                         ? configuration_amend(&server->configuration, change->amendment,
                                               &change->next, &change->error)
                         : configuration_reload(&server->configuration, &server->options.paths,
                                                change->as_restart, &change->next, &change->error);
}

static void on_read(struct task *task)
{
    struct reconfiguration *change = CONTAINER_OF(task, struct reconfiguration, task);
    change->is_read = true;
    server_stir(change->server);
}

static void drop_first(struct server *server)
{
    struct reconfiguration *change = server->reconfigurations;
    server->reconfigurations = change->later;
    configuration_release(&change->next);
    free(change->request);
    free(change->amendment);
    free(change);
}

static int enqueue(struct server *server, const struct incoming *request,
                   const struct amendment *amendment, bool as_restart, struct error *error)
{
    struct reconfiguration **end = &server->reconfigurations;
    for (size_t count = 1; *end; end = &(*end)->later, count++)
        if (count == MAX_QUEUED)
            return fail(error, ERROR_CODE_OVERLOADED,
                        "%d changes to the settings are waiting; try again later", MAX_QUEUED);
    *end = xmalloc(sizeof **end);
    **end = (struct reconfiguration){
        .task = { .work = read_next, .done = on_read },
        .server = server,
        .request = request ? incoming_clone(request) : NULL,
        .give_up_us = request ? clock_monotonic_us() + incoming_life_us(request) : INT64_MAX,
        .amendment = amendment ? wire_clone(&amendment_type, amendment) : NULL,
        .as_restart = as_restart,
    };
    if (end == &server->reconfigurations)
        workers_add(server->settings_reader, &(*end)->task);
    return 0;
}

bool reconfiguration_takes(const struct wire_type *type)
{
    return type == &settings_reload_type || type == &settings_amend_type;
}

int reconfiguration_ask(struct server *server, const struct incoming *request, const void *body,
                        struct error *error)
{
    for (struct reconfiguration *other = server->reconfigurations; other; other = other->later) {
        if (!other->request || other->request->sender.uid != request->sender.uid ||
            other->request->message.envelope.token != request->message.envelope.token)
            continue;
        free(other->request); /* a repeat takes its place */
        other->request = incoming_clone(request);
        return 0;
    }
    if (request->message.type == &settings_amend_type)
        return enqueue(server, request, ((const struct settings_amend *)body)->amendment, false,
                       error);
    return enqueue(server, request, NULL, ((const struct settings_reload *)body)->as_restart,
                   error);
}

int reconfiguration_amend(struct server *server, const struct amendment *amendment,
                          struct error *error)
{
    return enqueue(server, NULL, amendment, false, error);
}

void server_reload(struct server *server)
{
    struct error error;
    if (enqueue(server, NULL, NULL, true, &error) < 0)
        log_error("%s", error.message);
}

static bool has_warning(const struct settings *settings, const char *warning)
{
    for (size_t i = 0; i < settings->warning_count; i++)
        if (text_equal(settings->warnings[i], warning))
            return true;
    return false;
}

/* An amendment is answered only with the warnings that it caused. */
static void report(const struct reconfiguration *change, const struct settings *before,
                   const struct settings *now)
{
    struct server *server = change->server;
    FREED const char **warnings = (const char **)xcalloc(now->warning_count + 1, sizeof *warnings);
    struct settings_adopted reply = { .number = now->version.number, .warnings = warnings };
    log_info("version %" PRIu64 " of the settings is in force", reply.number);
    for (size_t i = 0; i < now->warning_count; i++) {
        if (change->amendment && has_warning(before, now->warnings[i]))
            continue;
        log_warning("%s", now->warnings[i]);
        warnings[reply.warnings_count++] = now->warnings[i];
    }
    if (!change->request)
        return;
    struct asker asker = asker_of(change->request);
    server->effects.reply(server, &asker,
                          &(struct reply){ .type = &settings_adopted_type, .body = &reply });
}

static int adopt(struct server *server, struct reconfiguration *change, struct error *error)
{
    const char *deleted = change->amendment ? amendment_deleted_partition(change->amendment) : NULL;
    if (core_check_successor(server->core, change->next.settings, deleted, error) < 0 ||
        (change->amendment &&
         core_check_partition_qos(server->core, change->next.settings, error) < 0))
        return -1;
    struct core *core = server_restore_core(server, &change->next, error);
    if (!core)
        return -1;
    OWNED(configuration_release) struct configuration before = server->configuration;
    OWNED(core_destroy) struct core *old_core = server->core;
    configuration_inherit_roster(&change->next, before.roster);
    if (!change->amendment)
        configuration_warn_of_fixtures(&change->next, &server->options.paths);
    server->configuration = change->next;
    change->next = (struct configuration){ 0 };
    server->core = core;
    server_apply_configuration(server);
    core_take_over(core, old_core, instant_now());
    core_tell_settings(core, old_core, change->request ? &change->request->sender : NULL,
                       change->amendment);
    server->host.keep_alive(server->host.context);
    report(change, before.settings, server->configuration.settings);
    return 0;
}

static void refuse_change(const struct reconfiguration *change, const struct error *error)
{
    if (!change->amendment || !change->request)
        log_error("the settings stay as they were: %s", error->message);
    if (change->request)
        incoming_refuse(change->request, change->server->hub, error);
}

void reconfiguration_advance(struct server *server)
{
    struct reconfiguration *change = server->reconfigurations;
    if (!change || !change->is_read || server->finishing)
        return;
    const struct error *trouble = store_trouble(server->store);
    server->settling = !core_is_sweeping(server->core);
    if (change->result < 0 || trouble)
        refuse_change(change, change->result < 0 ? &change->error : trouble);
    else if (!server->settling || store_durable(server->store) < store_written(server->store))
        return;
    else if (clock_monotonic_us() < change->give_up_us && adopt(server, change, &change->error) < 0)
        refuse_change(change, &change->error);
    server->settling = false;
    drop_first(server);
    if (server->reconfigurations)
        workers_add(server->settings_reader, &server->reconfigurations->task);
}

void reconfigurations_release(struct server *server)
{
    workers_destroy(&server->settings_reader);
    while (server->reconfigurations)
        drop_first(server);
}
