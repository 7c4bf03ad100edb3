/* The commands that in Slurm are about slurmdbd. Here the controller does its work. */
#include "cli/columns/cell.h"
#include "cli/command/commands.h"
#include "cli/control/dialogue.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "cli/status/json.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

static const struct pong *reach(struct sacctmgr *self, struct error *error)
{
    return client_call(self->client, &ping_type, &(struct ping){ 0 }, self->arena, error);
}

static bool is_about_accounting(const char *name)
{
    static const char *const prefixes[] = { "Accounting",    "Archive",   "ClusterName",
                                            "PrivateData",   "Purge",     "SlurmUser",
                                            "SLURM_VERSION", "TrackWCKey" };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(name, prefixes[i]))
            return true;
    return false;
}

int list_configuration(struct sacctmgr *self, enum entity entity, struct words words,
                       struct error *error)
{
    const struct settings_list *list;
    if (words_expect_end(&words, "show configuration", error) < 0 ||
        !(list = client_call(self->client, &settings_query_type, &(struct settings_query){ 0 },
                             self->arena, error)))
        return -1;
    if (self->notation) {
        json_t *settings = json_array();
        for (size_t i = 0; i < list->settings_count; i++)
            if (is_about_accounting(list->settings[i].name))
                json_array_append_new(settings, setting_json(&list->settings[i]));
        sacctmgr_print_document(self, "config", settings);
        return 0;
    }
    SCOPED_BUFFER(now);
    timestamp_format(timestamp_now(), &now);
    say("Configuration data as of %s", buffer_text(&now));
    for (const struct setting *each = list->settings; each < list->settings + list->settings_count;
         each++)
        if (is_about_accounting(each->name))
            say("%-22s = %s", each->name, text_is_empty(each->value) ? "(null)" : each->value);
    return 0;
}

static int run_sdiag(struct sacctmgr *self, const char *option)
{
    const char *notation = self->notation == NOTATION_JSON   ? "--json"
                           : self->notation == NOTATION_YAML ? "--yaml"
                                                             : NULL;
    char *arguments[] = { arena_strdup(self->arena, "sdiag"), arena_strdup(self->arena, option),
                          arena_strdup(self->arena, notation), NULL };
    return sdiag_main(notation ? 3 : 2, arguments);
}

int list_stats(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    static const struct order {
        struct keyword keyword;
        const char *option;
    } orders[] = { { { "ave_time", 2 }, "--sort-by-time2" },
                   { { "total_time", 2 }, "--sort-by-time" } };
    const char *word = words_take(&words);
    const struct order *order = word ? KEYWORD_FIND(orders, word) : NULL;
    if ((word && !order) || words.count)
        return fail(error, ERROR_CODE_INVALID,
                    "show stats takes ave_time or total_time, to sort by");
    return run_sdiag(self, order ? order->option : "--all");
}

int clear_stats(struct sacctmgr *self, struct words words, struct error *error)
{
    const char *word = words_take(&words);
    if (!word || !keyword_matches(&(struct keyword){ "stats", 1 }, word) || words.count)
        return fail(error, ERROR_CODE_INVALID, "No valid entity in clear command; name stats");
    return client_call(self->client, &diagnostics_reset_type, &(struct diagnostics_reset){ 0 },
                       self->arena, error)
               ? 0
               : -1;
}

/* A job and its record are one row, so neither can outlast the other. */
int list_runaway_jobs(struct sacctmgr *self, enum entity entity, struct words words,
                      struct error *error)
{
    const struct pong *controller = reach(self, error);
    if (!controller)
        return -1;
    if (self->notation)
        document_print(self->notation, "jobs", json_array(), controller->cluster);
    else if (!self->no_header)
        say("Runaway Jobs: No runaway jobs found on cluster %s", controller->cluster);
    return 0;
}

int ping_service(struct sacctmgr *self, struct words words, struct error *error)
{
    const struct pong *controller;
    if (words_expect_end(&words, "ping", error) < 0 || !(controller = reach(self, error)))
        return -1;
    if (self->notation)
        document_print(self->notation, "pings",
                       json_pack("[{so sb sb}]", "hostname", json_text_or_null(controller->host),
                                 "responding", true, "primary", true),
                       controller->cluster);
    else
        say("slurmdbd(primary) at %s is UP", controller->host);
    return 0;
}

int reconfigure_service(struct sacctmgr *self, struct words words, struct error *error)
{
    if (words_expect_end(&words, "reconfigure", error) < 0 || !reach(self, error))
        return -1;
    if (!self->quiet)
        say(" Accounting has no settings but those of slurm.conf, which scontrol reconfigure "
            "reads.");
    return 0;
}

int shut_down_service(struct sacctmgr *self, struct words words, struct error *error)
{
    return fail(
        error, ERROR_CODE_UNSUPPORTED,
        "accounting is part of the controller, and stops only with it; see scontrol shutdown");
}
