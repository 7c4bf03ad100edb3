/* scontrol ping, takeover, show controllers and show daemons: what is asked of each controller by
 * itself. */
#include "broker/runtime/site_conf.h"
#include "cli/columns/cell.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/node_pages.h"
#include "schemas/base/text.h"
#include "schemas/settings/settings.h"

#include <inttypes.h>

enum { PRIMARY, BACKUP, CONTROLLERS };
enum { PING_TTL_MS = 1500 };

struct report {
    struct controller_status *status; /* NULL if it is down */
    struct error error;
    bool is_known;
};

struct roll_call {
    struct report reports[CONTROLLERS];
    size_t count;
    struct settings *settings; /* for the names of those that are down; may be NULL */
};

static void roll_call_release(struct roll_call *roll_call)
{
    for (size_t i = 0; i < CONTROLLERS; i++)
        free(roll_call->reports[i].status);
    settings_destroy(&roll_call->settings);
}

static void take_report(void *context, const void *reply, const struct error *error)
{
    struct report *report = context;
    report->is_known = true;
    if (reply)
        report->status = wire_clone(&controller_status_type, reply);
    else
        report->error = *error;
}

/* Both at once, so that two that are down take no longer than one. */
static void call_the_roll(struct roll_call *roll_call)
{
    struct report *primary = &roll_call->reports[PRIMARY], *backup = &roll_call->reports[BACKUP];
    struct ev_loop *loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    struct client *client = client_new(loop);
    client_set_ttl(client, PING_TTL_MS);
    for (uint32_t i = 0; i < CONTROLLERS; i++) {
        client_set_controller(client, i + 1);
        client_ask(client, &controller_query_type, &(struct controller_query){ 0 }, take_report,
                   &roll_call->reports[i]);
    }
    while (!primary->is_known || !backup->is_known)
        ev_run(loop, EVRUN_ONCE);
    bool has_door = client_has_found_door(client);
    bool is_at_home = client_is_at_home(client);
    client_destroy(&client);
    ev_loop_destroy(loop);

    struct error ignored;
    const char *path = site_conf_find();
    bool has_backup = backup->error.code != ERROR_CODE_UNSUPPORTED;
    if (path && is_at_home && (!primary->status || (has_backup && !backup->status)))
        roll_call->settings = settings_load(path, &ignored);
    if (!has_door)
        has_backup = roll_call->settings && roll_call->settings->standby.host;
    roll_call->count = has_backup ? 2 : 1;
}

static const char *role_of(size_t index)
{
    return index == PRIMARY ? "primary" : "backup";
}

static const char *host_of(const struct roll_call *roll_call, size_t index)
{
    const struct settings *settings = roll_call->settings;
    if (roll_call->reports[index].status)
        return text_or_null(roll_call->reports[index].status->host);
    if (!settings)
        return "(unknown)";
    return index == BACKUP ? text_or(settings->standby.host, settings->controller_host)
                           : settings->controller_host;
}

static int fail_if_all_are_down(const struct roll_call *roll_call, struct error *error)
{
    if (roll_call->reports[PRIMARY].status || roll_call->reports[BACKUP].status)
        return 0;
    *error = roll_call->reports[PRIMARY].error;
    return -1;
}

static int print_document(const struct scontrol *self, const char *key,
                          json_t *(*describe_one)(const struct controller_status *status),
                          const struct roll_call *roll_call, struct error *error)
{
    struct document document = { self->notation, .key = key };
    bool is_served = false;
    for (size_t i = 0; i < roll_call->count; i++) {
        const struct controller_status *status = roll_call->reports[i].status;
        bool is_named = status ? status->host != NULL : roll_call->settings != NULL;
        json_t *object = json_pack("{so ss sb}", "hostname",
                                   json_text_or_null(is_named ? host_of(roll_call, i) : NULL),
                                   "mode", role_of(i), "primary", i == PRIMARY);
        json_object_update_new(object, describe_one(status));
        document_add(&document, object);
        is_served |= status && status->in_control;
    }
    document_end(&document, is_served ? clusters_ask_name(self->client, self->arena) : NULL);
    return fail_if_all_are_down(roll_call, error);
}

static json_t *ping_json(const struct controller_status *status)
{
    return json_pack("{ss sb}", "pinged", status ? "UP" : "DOWN", "responding", status != NULL);
}

int verb_ping(struct scontrol *self, struct words words, struct error *error)
{
    if (words_expect_end(&words, "ping", error) < 0)
        return -1;
    OWNED(roll_call_release) struct roll_call roll_call = { 0 };
    call_the_roll(&roll_call);
    if (self->notation)
        return print_document(self, "pings", ping_json, &roll_call, error);
    for (size_t i = 0; i < roll_call.count; i++)
        say("Slurmctld(%s) at %s is %s", role_of(i), host_of(&roll_call, i),
            roll_call.reports[i].status ? "UP" : "DOWN");
    return fail_if_all_are_down(&roll_call, error);
}

static const char *yes_or_no(bool value)
{
    return value ? "Yes" : "No";
}

static const char *state_of(const struct controller_status *status)
{
    const char *idle = status->trouble ? "BLOCKED" : "STANDBY";
    return status->in_control ? "IN_CONTROL" : idle;
}

static json_t *pair_json(const struct controller_status *status)
{
    bool leads = status->in_control;
    return json_pack("{so so sb so so so so sb sb}", "epoch", json_count(status->epoch), "commits",
                     json_count(status->commits), "in_step", status->in_step, "lag_commits",
                     leads ? json_count(status->lag_commits) : json_null(), "lag_ms",
                     leads ? json_count(status->lag_ms) : json_null(), "warm",
                     leads ? json_null() : json_boolean(status->warm), "witness",
                     json_text_or_null(status->witness), "witness_up", status->hears_witness,
                     "automatic_takeover", status->may_take_over);
}

static json_t *status_json(const struct controller_status *status)
{
    return json_pack("{ss so so}", "state", status ? state_of(status) : "DOWN", "reason",
                     json_text_or_null(status ? status->trouble : NULL), "pair",
                     status && status->paired ? pair_json(status) : json_null());
}

static void describe(const struct controller_status *status, struct buffer *line)
{
    buffer_printf(line, "State=%s", state_of(status));
    if (!status->paired)
        return;
    buffer_printf(line, " Epoch=%" PRIu64 " Commits=%" PRIu64 " InStep=%s", status->epoch,
                  status->commits, yes_or_no(status->in_step));
    if (status->in_control)
        buffer_printf(line, " LagCommits=%" PRIu64 " LagMs=%" PRIu64, status->lag_commits,
                      status->lag_ms);
    else
        buffer_printf(line, " Warm=%s", yes_or_no(status->warm));
    buffer_printf(line, " Witness=%s WitnessUp=%s AutomaticTakeover=%s",
                  text_or(status->witness, "none"), yes_or_no(status->hears_witness),
                  yes_or_no(status->may_take_over));
    if (status->trouble)
        buffer_printf(line, " Reason=%s", status->trouble);
}

int show_controllers(struct scontrol *self, const char *which, struct error *error)
{
    if (which)
        return fail(error, ERROR_CODE_INVALID, "show controllers takes no name");
    OWNED(roll_call_release) struct roll_call roll_call = { 0 };
    call_the_roll(&roll_call);
    if (self->notation)
        return print_document(self, "controllers", status_json, &roll_call, error);
    for (size_t i = 0; i < roll_call.count; i++) {
        SCOPED_BUFFER(line);
        if (roll_call.reports[i].status)
            describe(roll_call.reports[i].status, &line);
        else
            buffer_add_text(&line, "State=DOWN");
        say("Controller=%s Host=%s %s", role_of(i), host_of(&roll_call, i), buffer_text(&line));
    }
    return fail_if_all_are_down(&roll_call, error);
}

int verb_takeover(struct scontrol *self, struct words words, struct error *error)
{
    uint32_t index = BACKUP;
    struct controller_takeover request = { 0 };
    while (words.count) {
        const char *word = words_take(&words);
        if (text_equal_nocase(word, "force"))
            request.force = true;
        else if (text_to_u32(word, PRIMARY, BACKUP, &index, error) < 0)
            return fail(error, ERROR_CODE_INVALID,
                        "invalid backup controller index: %s; write 1 for the standby, 0 for the "
                        "primary, and force if need be",
                        word);
    }
    OWNED(client_destroy) struct client *client = client_new(NULL);
    client_set_controller(client, index + 1);
    return client_call(client, &controller_takeover_type, &request, self->arena, error) ? 0 : -1;
}

/* By Slurm's names, which start-up scripts look for. */
int show_daemons(struct scontrol *self, const char *which, struct error *error)
{
    if (which)
        return fail(error, ERROR_CODE_INVALID,
                    "show daemons is about this host, and takes no name");
    const char *host = this_host(self->arena), *nodes = nodes_on_host(self, host, error);
    if (!nodes)
        return -1;
    OWNED(roll_call_release) struct roll_call roll_call = { 0 };
    call_the_roll(&roll_call);
    bool controls = false;
    for (size_t i = 0; i < roll_call.count; i++)
        controls |= is_same_host(self, host_of(&roll_call, i), host);
    say_words(self, "daemons",
              arena_printf(self->arena, "%s%s%s", controls ? "slurmctld" : "",
                           controls && *nodes ? " " : "", *nodes ? "slurmd" : ""));
    return 0;
}
