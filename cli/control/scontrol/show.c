/* scontrol show: its entities, and those of them that need few lines. */
#include "cli/columns/cell.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/json.h"
#include "schemas/base/text.h"
#include "schemas/settings/settings.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>

int say_not_found(const struct scontrol *self, const char *kind, const char *name)
{
    if (self->notation != NOTATION_TEXT)
        report_bare("%s %s not found", kind, name);
    else if (!self->quiet)
        say("%s %s not found", kind, name);
    return 1;
}

void scontrol_print_document(const struct scontrol *self, const char *key, json_t *value)
{
    document_print(self->notation, key, value, clusters_ask_name(self->client, self->arena));
}

void say_words(const struct scontrol *self, const char *key, const char *with_spaces)
{
    size_t count;
    const char **words = text_split(self->arena, with_spaces, ' ', &count);
    if (self->notation)
        document_print(self->notation, key, json_texts(words, count), NULL);
    else
        say("%s", with_spaces);
}

static void say_setting(const struct setting *setting)
{
    say("%-23s = %s", setting->name, text_or_null(setting->value));
}

/* Whether the switch has that name, or a node of that name below it. */
static bool concerns(const struct network_switch *each, const char *name, struct arena *arena)
{
    struct hostlist nodes = { 0 };
    struct error ignored;
    hostlist_expand(each->nodes, arena, &nodes, &ignored);
    for (size_t i = 0; i < nodes.count; i++)
        if (text_equal(nodes.names[i], name))
            return true;
    return text_equal(each->name, name);
}

static json_t *switch_json(const struct network_switch *each)
{
    return json_pack("{so sI sI so so}", "name", json_text(each->name), "level",
                     (json_int_t)each->level, "link_speed", (json_int_t)each->link_speed, "nodes",
                     json_text_or_null(each->nodes), "switches", json_text_or_null(each->switches));
}

static int show_topology(struct scontrol *self, const char *which, struct error *error)
{
    const struct topology_list *list = client_call(
        self->client, &topology_query_type, &(struct topology_query){ 0 }, self->arena, error);
    if (!list)
        return -1;
    struct document document = { self->notation, .key = "topology" };
    size_t shown = 0;
    for (size_t i = 0; i < list->switches_count; i++) {
        const struct network_switch *each = &list->switches[i];
        if (which && !concerns(each, which, self->arena))
            continue;
        if (self->notation)
            document_add(&document, switch_json(each));
        else
            say("SwitchName=%s Level=%u LinkSpeed=%u Nodes=%s%s%s", each->name, each->level,
                each->link_speed, text_or(each->nodes, ""), each->level ? " Switches=" : "",
                each->level ? each->switches : "");
        shown++;
    }
    if (which && !shown)
        return say_not_found(self, "Switch or node", which);
    if (self->notation)
        document_end(&document, clusters_ask_name(self->client, self->arena));
    return 0;
}

static int print_settings_document(const struct scontrol *self, const struct setting *settings,
                                   size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, setting_json(&settings[i]));
    scontrol_print_document(self, "config", list);
    return 0;
}

static int show_config(struct scontrol *self, const char *which, struct error *error)
{
    const struct settings_list *list = client_call(
        self->client, &settings_query_type, &(struct settings_query){ 0 }, self->arena, error);
    if (!list)
        return -1;
    if (which) {
        for (size_t i = 0; i < list->settings_count; i++)
            if (text_equal_nocase(list->settings[i].name, which)) {
                if (self->notation)
                    return print_settings_document(self, &list->settings[i], 1);
                say_setting(&list->settings[i]);
                return 0;
            }
        return say_not_found(self, "Setting", which);
    }
    if (self->notation)
        return print_settings_document(self, list->settings, list->settings_count);
    SCOPED_BUFFER(now);
    timestamp_format(timestamp_now(), &now);
    say("Configuration data as of %s", buffer_text(&now));
    for (size_t i = 0; i < list->settings_count; i++)
        say_setting(&list->settings[i]);
    putchar('\n');
    return verb_ping(self, (struct words){ 0 }, error);
}

static int show_hostnames(struct scontrol *self, const char *which, struct error *error)
{
    const char *folded = which ? which : getenv("SLURM_JOB_NODELIST");
    if (!folded)
        folded = getenv("SLURM_NODELIST");
    if (!folded)
        return fail(error, ERROR_CODE_INVALID,
                    "host list is empty; give one, or run this inside a job");
    struct hostlist hosts;
    if (hostlist_expand(folded, self->arena, &hosts, error) < 0)
        return fail_within(error, "Invalid hostlist");
    if (self->notation)
        document_print(self->notation, "hostnames", json_texts(hosts.names, hosts.count), NULL);
    for (size_t i = 0; !self->notation && i < hosts.count; i++)
        say("%s", hosts.names[i]);
    return 0;
}

static int fold_hosts(struct scontrol *self, const char *which, bool sorted, struct error *error)
{
    struct hostlist hosts;
    if (!which)
        return fail(error, ERROR_CODE_INVALID,
                    "invalid encode argument; give names with commas, or the path of a file");
    if (lookup_hosts(which, self->arena, &hosts, error) < 0)
        return fail_within(error, "Invalid hostlist");
    if (sorted)
        hostlist_sort(&hosts);
    SCOPED_BUFFER(folded);
    hostlist_fold(hosts.names, hosts.count, &folded);
    if (self->notation)
        document_print(self->notation, "hostlist", json_text(buffer_text(&folded)), NULL);
    else
        say("%s", buffer_text(&folded));
    return 0;
}

static int show_hostlist(struct scontrol *self, const char *which, struct error *error)
{
    return fold_hosts(self, which, false, error);
}

static int show_sorted_hostlist(struct scontrol *self, const char *which, struct error *error)
{
    return fold_hosts(self, which, true, error);
}

static const struct entity {
    struct keyword keyword;
    entity_shower *show;        /* NULL if it is not there yet */
    verb_runner *show_by_words; /* in place of `show`, for one that takes several */
} entities[] = {
    { { "config", 1 }, .show = show_config },
    { { "controllers", 4 }, .show = show_controllers },
    { { "hostlist", 5 }, .show = show_hostlist },
    { { "hostlistsorted", 9 }, .show = show_sorted_hostlist },
    { { "hostnames", 5 }, .show = show_hostnames },
    { { "jobs", 1 }, .show = show_jobs },
    { { "jobid", 4 }, .show = show_jobs },
    { { "licenses", 1 }, .show = show_licenses },
    { { "nodes", 1 }, .show = show_nodes },
    { { "nodename", 5 }, .show = show_nodes },
    { { "partitions", 1 }, .show = show_partitions },
    { { "partitionname", 10 }, .show = show_partitions },
    { { "steps", 2 }, .show = show_steps },
    { { "stepid", 5 }, .show = show_steps },
    { { "aliases", 1 }, .show = show_aliases },
    { { "assoc_mgr", 2 }, .show_by_words = show_assoc_mgr },
    { .keyword = { "bbstat", 2 } },
    { .keyword = { "burstbuffer", 2 } },
    { { "cache", 2 }, .show_by_words = show_assoc_mgr },
    { { "daemons", 1 }, .show = show_daemons },
    { .keyword = { "dwstat", 2 } },
    { { "federations", 1 }, .show = show_federation },
    { .keyword = { "frontendname", 2 } },
    { { "reservations", 1 }, .show = show_reservations },
    { { "reservationname", 12 }, .show = show_reservations },
    { .keyword = { "slurmd", 2 } },
    { { "topology", 1 }, .show = show_topology },
};

static const char *entity_names(struct arena *arena)
{
    SCOPED_BUFFER(names);
    for (const struct entity *each = entities; each < entities + COUNT_OF(entities); each++)
        if (each->show_by_words ||
            (each->show && (each == entities || each->show != each[-1].show)))
            buffer_printf(&names, "%s%s", names.size ? ", " : "", each->keyword.name);
    return arena_strdup(arena, buffer_text(&names));
}

int verb_show(struct scontrol *self, struct words words, struct error *error)
{
    struct assignment named = assignment_of(words_take(&words), self->arena);
    const struct entity *entity = KEYWORD_FIND(entities, named.key);
    if (!entity)
        return fail(error, ERROR_CODE_INVALID,
                    "invalid entity:%.100s for keyword:show; name one of %s", named.key,
                    entity_names(self->arena));
    if (entity->show_by_words)
        return entity->show_by_words(self, words, error);
    if (!entity->show)
        return fail_not_yet(error, "command",
                            arena_printf(self->arena, "show %s", entity->keyword.name));
    const char *which = named.value ? named.value : words_take(&words);
    if (words_expect_end(&words, "show", error) < 0)
        return -1;
    return entity->show(self, which, error);
}
