/* scontrol show federation. */
#include "cli/columns/cell.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/roll.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

static const char *describe(const struct roll *roll, const struct member_info *member,
                            struct arena *arena)
{
    return arena_printf(arena, "%s:%s ID:%u FedState:%s Features:%s", member->name,
                        text_or(roll_address(roll, member->name), ":0"), member->id,
                        wire_enum_label(&fed_state_enum, member->state),
                        text_or(member->features, ""));
}

static void warn_of(const struct member_info *member, const char *own_name)
{
    if (!member->linked)
        report_warning("%s is not linked with %s, so they share no jobs; see sluice link --help",
                       member->name, own_name);
    else if (!member->confirmed)
        report_warning("%s joins once it and most of the first members have heard of its id",
                       member->name);
}

static bool is_synced(const struct member_info *member, const struct member_info *own)
{
    return member->synced && member->confirmed && own->confirmed;
}

static json_t *federation_json(const struct roll *roll, const struct member_info *own)
{
    json_t *clusters = json_array();
    for (size_t i = 0; i < roll->chart->clusters_count; i++) {
        const struct member_info *member = &roll->chart->clusters[i];
        if (text_equal(member->federation, own->federation))
            json_array_append_new(
                clusters,
                json_pack("{so sI ss so so sb sb sb}", "name", json_text(member->name), "id",
                          (json_int_t)member->id, "state",
                          wire_enum_label(&fed_state_enum, member->state), "features",
                          json_words(member->features), "controller",
                          json_text_or_null(roll_address(roll, member->name)), "self",
                          member == own, "connected", member == own || member->reachable, "synced",
                          member == own ? own->confirmed : is_synced(member, own)));
    }
    return json_pack("{so so}", "name", json_text(own->federation), "clusters", clusters);
}

int show_federation(struct scontrol *self, const char *which, struct error *error)
{
    const struct roll *roll = roll_fetch(self->client, self->arena, error);
    if (!roll)
        return -1;
    const struct federation_list *chart = roll->chart;
    const struct member_info *own = roll_member(chart, chart->cluster);
    if (which && !(own && text_equal_nocase(which, own->federation)))
        return say_not_found(self, "Federation", which);
    bool is_member = own && own->federation;
    if (self->notation)
        document_print(self->notation, "federations",
                       is_member ? json_pack("[o]", federation_json(roll, own)) : json_array(),
                       chart->cluster);
    if (self->notation || !is_member)
        return 0;
    say("Federation: %s", own->federation);
    say("Self:       %s", describe(roll, own, self->arena));
    for (size_t i = 0; i < chart->clusters_count; i++) {
        const struct member_info *member = &chart->clusters[i];
        if (!text_equal(member->federation, own->federation))
            continue;
        const char *connected = member->reachable ? "Yes" : "No";
        if (member != own)
            say("Sibling:    %s PersistConnSend/Recv:%s/%s Synced:%s",
                describe(roll, member, self->arena), connected, connected,
                is_synced(member, own) ? "Yes" : "No");
        if (!self->quiet && (!member->linked || member == own || !member->reachable))
            warn_of(member, own->name);
    }
    return 0;
}
