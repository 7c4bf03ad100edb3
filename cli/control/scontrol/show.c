/* scontrol show: its entities, and those of them that need few lines. */
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/text.h"
#include "schemas/settings/settings.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>
#include <time.h>

int say_not_found(const struct scontrol *self, const char *kind, const char *name)
{
    if (self->notation != NOTATION_TEXT)
        report_bare("%s %s not found", kind, name);
    else if (!self->quiet)
        say("%s %s not found", kind, name);
    return 1;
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

static int show_topology(struct scontrol *self, const char *which, struct error *error)
{
    const struct topology_list *list = client_call(
        self->client, &topology_query_type, &(struct topology_query){ 0 }, self->arena, error);
    if (!list)
        return -1;
    size_t shown = 0;
    for (size_t i = 0; i < list->switches_count; i++) {
        const struct network_switch *each = &list->switches[i];
        if (which && !concerns(each, which, self->arena))
            continue;
        say("SwitchName=%s Level=%u LinkSpeed=%u Nodes=%s%s%s", each->name, each->level,
            each->link_speed, text_or(each->nodes, ""), each->level ? " Switches=" : "",
            each->level ? each->switches : "");
        shown++;
    }
    return which && !shown ? say_not_found(self, "Switch or node", which) : 0;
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
                say_setting(&list->settings[i]);
                return 0;
            }
        return say_not_found(self, "Setting", which);
    }
    SCOPED_BUFFER(now);
    timestamp_format(time(NULL), &now);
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
    for (size_t i = 0; i < hosts.count; i++)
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
    entity_shower *show; /* NULL if it is not there yet */
    bool has_json;
    verb_runner *show_by_words; /* in place of `show`, for one that takes several */
} entities[] = {
    { { "config", 1 }, .show = show_config },
    { { "controllers", 4 }, .show = show_controllers },
    { { "hostlist", 5 }, .show = show_hostlist },
    { { "hostlistsorted", 9 }, .show = show_sorted_hostlist },
    { { "hostnames", 5 }, .show = show_hostnames },
    { { "jobs", 1 }, show_jobs, .has_json = true },
    { { "jobid", 4 }, show_jobs, .has_json = true },
    { { "licenses", 1 }, show_licenses, .has_json = true },
    { { "nodes", 1 }, show_nodes, .has_json = true },
    { { "nodename", 5 }, show_nodes, .has_json = true },
    { { "partitions", 1 }, show_partitions, .has_json = true },
    { { "partitionname", 10 }, show_partitions, .has_json = true },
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
    { { "reservations", 1 }, show_reservations, .has_json = true },
    { { "reservationname", 12 }, show_reservations, .has_json = true },
    { .keyword = { "slurmd", 2 } },
    { { "topology", 1 }, .show = show_topology },
};

int verb_show(struct scontrol *self, struct words words, struct error *error)
{
    struct assignment named = assignment_of(words_take(&words), self->arena);
    const struct entity *entity = KEYWORD_FIND(entities, named.key);
    if (!entity)
        return fail(error, ERROR_CODE_INVALID,
                    "invalid entity:%s for keyword:show; see scontrol --help", named.key);
    if (entity->show_by_words && self->notation == NOTATION_TEXT)
        return entity->show_by_words(self, words, error);
    const char *command = arena_printf(self->arena, "show %s%s", entity->keyword.name,
                                       entity->show || entity->show_by_words ? " --json" : "");
    if (!entity->show || (self->notation != NOTATION_TEXT && !entity->has_json))
        return fail_not_yet(error, "command", command);
    const char *which = named.value ? named.value : words_take(&words);
    if (words_expect_end(&words, "show", error) < 0)
        return -1;
    return entity->show(self, which, error);
}
