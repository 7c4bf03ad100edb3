#include "controller/core/membership/listing.h"

#include "controller/core/links/links.h"
#include "controller/core/membership/chart.h"
#include "controller/core/membership/gossip.h"
#include "controller/core/membership/parts.h"
#include "schemas/base/text.h"

bool membership_knows(struct core *core, const char *cluster)
{
    return text_equal(cluster, core->settings->cluster_name) || link_find(core, cluster);
}

static struct member_info describe(struct core *core, struct arena *arena, const char *name)
{
    const struct chart *chart = core->membership->chart;
    const struct charted_cluster *row = chart_cluster(chart, name);
    const struct charted_federation *federation = chart_federation_of(chart, row);
    bool is_own = text_equal(name, core->settings->cluster_name);
    struct member_info info = { .name = name,
                                .linked = membership_knows(core, name),
                                .reachable = is_own || link_is_up(core, name),
                                .synced = is_own || gossip_agrees(core, name) };
    if (row) {
        info.id = row->id;
        info.features = row->features;
    }
    if (row && federation) {
        info.federation = chart_federation_name(chart, federation, arena);
        info.state = row->state;
        info.confirmed = chart_is_member(chart, row);
    }
    return info;
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct member_info *)a)->name, ((const struct member_info *)b)->name);
}

static void list_clusters(struct core *core, struct arena *arena, struct federation_list *list)
{
    const struct chart *chart = core->membership->chart;
    struct member_info *items =
        ARENA_NEW(arena, struct member_info, chart->clusters_count + core->links.count + 1);
    size_t count = 0;
    items[count++] = describe(core, arena, core->settings->cluster_name);
    FOR_EACH_LINK (link, core)
        items[count++] = describe(core, arena, link->record->name);
    for (size_t i = 0; i < chart->clusters_count; i++)
        if (!membership_knows(core, chart->clusters[i].name))
            items[count++] = describe(core, arena, chart->clusters[i].name);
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
static void list_federations(struct core *core, struct arena *arena, struct federation_list *list)
{
    const struct chart *chart = core->membership->chart;
    struct federation_info *items =
        ARENA_NEW(arena, struct federation_info, chart->federations_count + 1);
    for (size_t i = 0; i < chart->federations_count; i++) {
        const struct charted_federation *row = &chart->federations[i];
        if (!row->dissolved || row->dissolved - row->founded > (uint64_t)SECONDS(24 * 3600))
            items[list->federations_count++] =
                (struct federation_info){ .name = chart_federation_name(chart, row, arena),
                                          .deleted = row->dissolved != 0 };
    }
    qsort(items, list->federations_count, sizeof *items, compare_federations);
    list->federations = items;
}

struct federation_list membership_list(struct core *core, struct arena *arena)
{
    struct federation_list list = { .cluster = core->settings->cluster_name,
                                    .fed_display = core->settings->federation.display };
    list_federations(core, arena, &list);
    list_clusters(core, arena, &list);
    return list;
}
