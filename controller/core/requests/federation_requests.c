/* Showing and changing the chart of federations. */
#include "controller/core/accounts/transactions.h"
#include "controller/core/membership/gossip.h"
#include "controller/core/membership/parts.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"

static bool is_known(struct core *core, const char *cluster)
{
    return text_equal(cluster, core->settings->cluster_name) || link_find(core, cluster);
}

static struct member_info describe(struct core *core, const char *name)
{
    const struct chart *chart = core->membership->chart;
    const struct charted_cluster *row = chart_cluster(chart, name);
    const struct charted_federation *federation = chart_federation_of(chart, row);
    bool is_own = text_equal(name, core->settings->cluster_name);
    struct member_info info = { .name = name,
                                .linked = is_known(core, name),
                                .reachable = is_own || link_is_up(core, name),
                                .synced = is_own || gossip_agrees(core, name) };
    if (row) {
        info.id = row->id;
        info.features = row->features;
    }
    if (row && federation) {
        info.federation = chart_federation_name(chart, federation, &core->scratch);
        info.state = row->state;
        info.confirmed = chart_is_member(chart, row);
    }
    return info;
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct member_info *)a)->name, ((const struct member_info *)b)->name);
}

static void list_clusters(struct core *core, struct federation_list *list)
{
    const struct chart *chart = core->membership->chart;
    struct member_info *items =
        SCRATCH_NEW(core, struct member_info, chart->clusters_count + core->links.count + 1);
    size_t count = 0;
    items[count++] = describe(core, core->settings->cluster_name);
    FOR_EACH_LINK (link, core)
        items[count++] = describe(core, link->record->name);
    for (size_t i = 0; i < chart->clusters_count; i++)
        if (!is_known(core, chart->clusters[i].name))
            items[count++] = describe(core, chart->clusters[i].name);
    qsort(items, count, sizeof *items, compare_members);
    list->clusters = items;
    list->clusters_count = count;
}

static int compare_federations(const void *first, const void *second)
{
    const struct federation_info *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : a->deleted - b->deleted;
}

/* As in Slurm, one that was deleted on its first day leaves no trace. */
static void list_federations(struct core *core, struct federation_list *list)
{
    const struct chart *chart = core->membership->chart;
    struct federation_info *items =
        SCRATCH_NEW(core, struct federation_info, chart->federations_count + 1);
    for (size_t i = 0; i < chart->federations_count; i++) {
        const struct charted_federation *row = &chart->federations[i];
        if (!row->dissolved || row->dissolved - row->founded > (uint64_t)SECONDS(24 * 3600))
            items[list->federations_count++] =
                (struct federation_info){ .name = chart_federation_name(chart, row, &core->scratch),
                                          .deleted = row->dissolved != 0 };
    }
    qsort(items, list->federations_count, sizeof *items, compare_federations);
    list->federations = items;
}

int handle_federation_query(struct core *core, const struct request *request, struct error *error)
{
    struct federation_list list = { .cluster = core->settings->cluster_name,
                                    .fed_display = core->settings->federation.display };
    list_federations(core, &list);
    list_clusters(core, &list);
    answer(core, &request->asker, &federation_list_type, &list);
    return 0;
}

/* One that is gone for good, and no longer linked, can still be changed or taken out. */
static int check_cluster(struct core *core, const struct federation_edit *edit, struct error *error)
{
    bool joins = edit->verb == FEDERATION_VERB_SEAT && !text_is_empty(edit->federation);
    if (!edit->cluster || is_known(core, edit->cluster) ||
        (!joins && chart_cluster(core->membership->chart, edit->cluster)))
        return 0;
    return fail(error, ERROR_CODE_CLUSTER,
                "This cluster %s doesn't exist, or is not linked with %s; see sluice link --help",
                edit->cluster, core->settings->cluster_name);
}

static void note_transaction(struct core *core, const struct request *request)
{
    const struct federation_change *change = request->body;
    const struct federation_edit *first = &change->edits[0];
    const char *action = first->verb == FEDERATION_VERB_FOUND      ? "Add Federations"
                         : first->verb == FEDERATION_VERB_DISSOLVE ? "Remove Federations"
                         : first->federation                       ? "Modify Federations"
                                                                   : "Modify Clusters";
    transaction_add(core, (struct transaction){
                              .actor = transaction_actor(core, request->sender.uid),
                              .action = action,
                              .where = first->federation ? first->federation : first->cluster,
                              .info = change->command,
                          });
}

int handle_federation_change(struct core *core, const struct request *request, struct error *error)
{
    const struct federation_change *change = request->body;
    struct chart draft = chart_draft(core->membership->chart, &core->scratch);
    struct chart_author author = { core->settings->cluster_name, (uint64_t)core->now.wall_us, 0 };
    for (size_t i = 0; i < change->edits_count; i++) {
        struct federation_edit edit = change->edits[i];
        if (edit.cluster)
            edit.cluster = lower_case_copy(&core->scratch, edit.cluster);
        if (check_cluster(core, &edit, error) < 0 ||
            chart_edit(&draft, &edit, &author, &core->scratch, error) < 0)
            return -1;
    }
    if (!change->dry_run && change->edits_count && membership_adopt(core, &draft))
        note_transaction(core, request);
    acknowledge(core, &request->asker);
    return 0;
}
