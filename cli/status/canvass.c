#include "cli/status/canvass.h"

#include "cli/command/clusters.h"
#include "cli/command/report.h"
#include "cli/control/roll.h"
#include "cli/status/side_by_side.h"
#include "schemas/base/text.h"
#include "schemas/settings/keys.h"

/* For each answer of another member, unless SLUICE_TIMEOUT says otherwise. */
enum { MEMBER_PATIENCE_MS = 5000 };

static struct source *add_source(struct canvass *canvass, const char *cluster, bool is_own)
{
    struct source *source = ARENA_NEW(&canvass->arena, struct source, 1);
    *source = (struct source){ .canvass = canvass, .cluster = cluster, .is_own = is_own };
    APPEND(canvass->sources, canvass->count, source);
    return source;
}

static void source_release(struct source *source)
{
    if (source->found && source->canvass->release)
        source->canvass->release(source->found);
    arena_release(&source->arena);
}

void canvass_release(struct canvass *canvass)
{
    FOR_EACH_SOURCE (source, canvass)
        source_release(source);
    free((void *)canvass->sources);
    arena_release(&canvass->arena);
}

static void read_through(struct client *client, struct source *source)
{
    source->client = client;
    source->has_failed =
        source->canvass->read(source, source->canvass->context, &source->error) < 0;
    source->client = NULL;
}

static void read_named(struct client *client, void *item)
{
    struct source *source = item;
    client_set_cluster(client, source->cluster);
    if (source->canvass->federation && !source->is_own && !getenv("SLUICE_TIMEOUT"))
        client_set_ttl(client, MEMBER_PATIENCE_MS);
    read_through(client, source);
}

static void read_all_but(struct canvass *canvass, const struct source *done)
{
    void **items = ARENA_NEW(&canvass->arena, void *, canvass->count + 1);
    size_t count = 0;
    FOR_EACH_SOURCE (source, canvass)
        if (source != done && !source->has_failed)
            items[count++] = source;
    side_by_side(read_named, items, count);
}

static int outcome_of(const struct source *source, struct error *error)
{
    if (source->has_failed)
        *error = source->error;
    return source->has_failed ? -1 : 0;
}

static int read_home(struct canvass *canvass, struct error *error)
{
    struct source *home = add_source(canvass, NULL, true);
    read_through(canvass->client, home);
    return outcome_of(home, error);
}

static const struct federation_list *fetch_chart(struct canvass *canvass, struct error *error)
{
    return client_call(canvass->client, &federation_query_type, &(struct federation_query){ 0 },
                       &canvass->arena, error);
}

static int take_named(struct canvass *canvass, struct error *error)
{
    struct cluster_choice choice;
    if (clusters_choose(canvass->client, &canvass->clusters, &canvass->arena, &choice, error) < 0)
        return -1;
    for (size_t i = 0; i < choice.count; i++) {
        const char *name = choice.clusters[i].link->name;
        add_source(canvass, name, text_equal(name, choice.home));
    }
    read_all_but(canvass, NULL);
    return canvass->count == 1 ? outcome_of(canvass->sources[0], error) : 0;
}

/* Takes over this cluster's source, if that has been read already. */
static struct source *add_members(struct canvass *canvass, const struct federation_list *chart)
{
    struct source *home = canvass->count ? canvass->sources[0] : NULL;
    free((void *)canvass->sources);
    canvass->sources = NULL;
    canvass->count = 0;
    for (const struct member_info *member = chart->clusters;
         member < chart->clusters + chart->clusters_count; member++) {
        bool is_own = text_equal(member->name, chart->cluster);
        if (!text_equal(member->federation, canvass->federation))
            continue;
        if (is_own && home) {
            home->cluster = member->name;
            APPEND(canvass->sources, canvass->count, home);
            continue;
        }
        struct source *source = add_source(canvass, member->name, is_own);
        source->has_failed = !member->reachable;
        if (source->has_failed)
            error_set(&source->error, ERROR_CODE_NONE, "%s",
                      member->linked ? "its controller cannot be reached"
                                     : "it is not linked with this one");
    }
    return home;
}

static int leave_out_failures(struct canvass *canvass, struct error *error)
{
    FOR_EACH_SOURCE (source, canvass)
        if (source->is_own && source->has_failed)
            return outcome_of(source, error);
    size_t kept = 0;
    FOR_EACH_SOURCE (source, canvass)
        if (source->has_failed) {
            report_warning("cluster %s is missing from this view: %s", source->cluster,
                           source->error.message);
            source_release(source);
        } else {
            canvass->sources[kept++] = source;
        }
    canvass->count = kept;
    return 0;
}

static bool wants_federation(const struct canvass *canvass)
{
    return canvass->breadth.federation || canvass->breadth.sibling;
}

int canvass_take(struct canvass *canvass, struct error *error)
{
    if (canvass->clusters.count)
        return take_named(canvass, error);
    if (canvass->breadth.local)
        return read_home(canvass, error);
    if (canvass->begins_at_home && !wants_federation(canvass)) {
        if (read_home(canvass, error) < 0)
            return -1;
        if (!wants_federation(canvass) && !canvass->follows_jobs)
            return 0;
    }
    const struct federation_list *chart = fetch_chart(canvass, error);
    if (!chart)
        return -1;
    const struct member_info *own = roll_member(chart, chart->cluster);
    canvass->breadth.federation |= chart->fed_display;
    if (!own || !own->federation || !(wants_federation(canvass) || canvass->follows_jobs))
        return canvass->count ? 0 : read_home(canvass, error);
    canvass->federation = own->federation;
    read_all_but(canvass, add_members(canvass, chart));
    return leave_out_failures(canvass, error);
}

bool canvass_widen(struct canvass *canvass)
{
    canvass->breadth.federation = true;
    return !canvass->clusters.count && !canvass->breadth.local;
}

bool job_id_is_federated(uint32_t id)
{
    return id > LAST_JOB_ID;
}

bool canvass_follow_jobs(struct canvass *canvass, const struct job_filter *filter)
{
    for (size_t i = 0; i < filter->jobs_count; i++)
        canvass->follows_jobs |= job_id_is_federated(filter->jobs[i].id);
    return canvass->follows_jobs && !canvass->clusters.count && !canvass->breadth.local;
}

bool canvass_merges(const struct canvass *canvass)
{
    return canvass->federation && !canvass->breadth.sibling;
}

struct source *canvass_home(const struct canvass *canvass)
{
    FOR_EACH_SOURCE (source, canvass)
        if (source->is_own)
            return source;
    return canvass->sources[0];
}

int canvass_report_failures(const struct canvass *canvass)
{
    int status = 0;
    FOR_EACH_SOURCE (source, canvass)
        if (source->has_failed) {
            report_error("cluster %s: %s", source->cluster, source->error.message);
            status = 1;
        }
    return status;
}

struct job_filter *source_filter(struct source *source, const struct job_filter *filter,
                                 struct error *error)
{
    struct job_filter *copy = ARENA_NEW(&source->arena, struct job_filter, 1);
    *copy = *filter;
    /* There, the id of a plain job is that of some other job. */
    if (source->canvass->federation && !source->is_own && !wants_federation(source->canvass)) {
        struct job_ref *refs = ARENA_NEW(&source->arena, struct job_ref, filter->jobs_count);
        copy->jobs = refs;
        copy->jobs_count = 0;
        for (size_t i = 0; i < filter->jobs_count; i++)
            if (job_id_is_federated(filter->jobs[i].id))
                refs[copy->jobs_count++] = filter->jobs[i];
    }
    return clusters_match_users(source->client, copy, &source->arena, error) < 0 ? NULL : copy;
}
