#include "controller/core/membership/gossip.h"

#include "controller/core/membership/parts.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"

#define FIRST_PATIENCE_US SECONDS(1)
#define LAST_PATIENCE_US SECONDS(60)

/* A linked cluster that has been heard from on its present connection. */
struct partner {
    char *name;
    struct hash digest;           /* of its chart */
    struct charted_cluster claim; /* this cluster's seat, as that one has stored it */
    UT_hash_handle hh;
};

static struct partner *partner_find(const struct core *core, const char *cluster)
{
    struct partner *found;
    HASH_FIND_STR(core->membership->partners, cluster, found);
    return found;
}

static void partner_free(struct partner *partner)
{
    free(partner->name);
    free(partner);
}

bool gossip_agrees(const struct core *core, const char *cluster)
{
    const struct partner *partner = partner_find(core, cluster);
    return partner &&
           bytes_equal(hash_bytes(&partner->digest), hash_bytes(&core->membership->digest));
}

bool gossip_knows_of_claim(const void *core, const char *cluster,
                           const struct charted_cluster *seat)
{
    const struct partner *partner = partner_find(core, cluster);
    return partner && chart_seats_match(&partner->claim, seat);
}

static void tell(struct core *core, const char *cluster, bool may_ask)
{
    bool agrees = gossip_agrees(core, cluster);
    tell_cluster(
        core, cluster, &chart_news_type,
        &(struct chart_news){
            .digest = hash_bytes(&core->membership->digest),
            .chart = !agrees && partner_find(core, cluster) ? core->membership->chart : NULL,
            .asks = may_ask && !agrees,
        });
}

static void repeat(struct core *core, struct timer *timer);

static void repeat_after(struct core *core, int64_t patience_us)
{
    core->membership->patience_us = patience_us;
    timer_set(&core->timeouts, &core->membership->repeat, core->now.monotonic_us + patience_us,
              repeat);
}

static void repeat(struct core *core, struct timer *timer)
{
    bool is_settled = true;
    FOR_EACH_LINK (link, core)
        if (link->is_up && !gossip_agrees(core, link->record->name)) {
            tell(core, link->record->name, true);
            is_settled = false;
        }
    if (!is_settled)
        repeat_after(core, MIN(2 * core->membership->patience_us, LAST_PATIENCE_US));
}

void gossip_spread(struct core *core)
{
    FOR_EACH_LINK (link, core)
        tell(core, link->record->name, true);
    repeat_after(core, FIRST_PATIENCE_US);
}

static void forget(struct core *core, const char *cluster)
{
    struct partner *partner = partner_find(core, cluster);
    if (!partner)
        return;
    HASH_DEL(core->membership->partners, partner);
    partner_free(partner);
}

static void greet(struct core *core, const char *cluster)
{
    forget(core, cluster);
    tell(core, cluster, true);
    repeat_after(core, FIRST_PATIENCE_US);
}

static int check_unlinking(struct core *core, const char *cluster, struct error *error)
{
    const struct federation *federation = federation_of(core);
    if (!federation_id_of(federation, cluster))
        return 0;
    return fail(error, ERROR_CODE_CLUSTER,
                "%s is in the federation %s too; first run sacctmgr modify federation %s set "
                "clusters-=%s",
                cluster, federation->name, federation->name, cluster);
}

const struct link_watcher gossip_watcher = { greet, forget, check_unlinking };

void gossip_release(struct core *core)
{
    timer_cancel(&core->timeouts, &core->membership->repeat);
    HASH_DESTROY(core->membership->partners, partner_free);
}

/* Members trust each other with their federation, and so does whoever is in none. */
static int check_say(struct core *core, const struct request *request, const struct chart *merged,
                     struct error *error)
{
    const struct chart *chart = core->membership->chart;
    const struct charted_federation *own =
        chart_federation_of(chart, chart_cluster(chart, core->settings->cluster_name));
    if (request->sender.host->trusted || !own ||
        own == chart_federation_of(chart, chart_cluster(chart, peer_of(request))) ||
        chart_keeps_federation(chart, merged, own))
        return 0;
    return fail(error, ERROR_CODE_DENIED,
                "%s would change the federation %s, and is neither in it nor trusted",
                peer_of(request), own->name);
}

static struct partner *hear_from(struct core *core, const char *cluster, struct bytes digest)
{
    struct partner *partner = partner_find(core, cluster);
    if (!partner) {
        partner = xcalloc(1, sizeof *partner);
        partner->name = xstrdup(cluster);
        HASH_ADD_KEYPTR(hh, core->membership->partners, partner->name, strlen(cluster), partner);
    }
    memcpy(&partner->digest, digest.data, sizeof partner->digest);
    return partner;
}

static void note_claim(struct partner *partner, const struct chart *theirs, const char *own_name)
{
    for (size_t i = 0; theirs && i < theirs->clusters_count; i++)
        if (text_equal(theirs->clusters[i].name, own_name)) {
            partner->claim = theirs->clusters[i];
            partner->claim.name = partner->claim.features = NULL;
        }
}

int handle_chart_news(struct core *core, const struct request *request, struct error *error)
{
    const struct chart_news *news = request->body;
    const struct live_link *link = link_find(core, peer_of(request));
    if (!link || news->digest.size != sizeof(struct hash))
        return fail(error, ERROR_CODE_MALFORMED, "news of federations need a link and a digest");
    const char *cluster = link->record->name;
    struct partner *partner = hear_from(core, cluster, news->digest);
    struct chart draft;
    if (chart_merge(core->membership->chart, news->chart ? news->chart : &(struct chart){ 0 },
                    &core->scratch, &draft, error) < 0 ||
        check_say(core, request, &draft, error) < 0) {
        if (news->asks)
            tell(core, cluster, false);
        return -1;
    }
    note_claim(partner, gossip_agrees(core, cluster) ? core->membership->chart : news->chart,
               core->settings->cluster_name);
    if (membership_adopt(core, &draft))
        federation_debug(core, "news from %s changed the chart", cluster);
    else if (news->asks || (!news->chart && !gossip_agrees(core, cluster)))
        tell(core, cluster, !news->chart);
    return 0;
}
