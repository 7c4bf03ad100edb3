#include "cli/submit/destination.h"

#include "cli/command/clusters.h"
#include "cli/command/report.h"
#include "cli/control/roll.h"
#include "schemas/base/text.h"
#include "schemas/settings/keys.h"
#include "schemas/values/cluster_name.h"

#include <sys/param.h>

enum { FORECAST_TTL_MS = 10000 };

struct forecast {
    bool is_known;
    bool is_barred; /* it would take the job, but only for other members of its federation */
    int64_t wait;   /* by that cluster's own clock; INT64_MAX if it cannot run the job */
    struct error error;
};

static bool is_barred_at_origin(const struct job *job)
{
    uint32_t origin = job->id / (LAST_JOB_ID + 1);
    return origin && !(job->viable_siblings >> (origin - 1) & 1);
}

static void take_forecast(void *context, const void *reply, const struct error *error)
{
    struct forecast *forecast = context;
    const struct job *job = reply ? ((const struct job_submitted *)reply)->job : NULL;
    forecast->is_known = true;
    forecast->is_barred = job && is_barred_at_origin(job);
    if (job)
        forecast->wait = MAX(job->start_time - job->submit_time, 0);
    else if (error)
        forecast->error = *error;
}

/* All at once, on a connection of their own, so that a slow one costs its time only once. */
static struct forecast *ask_each(struct session *session, const struct cluster_choice *choice,
                                 struct job_submit trial)
{
    struct forecast *forecasts = ARENA_NEW(&session->arena, struct forecast, choice->count);
    OWNED(client_destroy) struct client *client = client_new(session->loop);
    client_set_ttl(client, FORECAST_TTL_MS);
    trial.test_only = true;
    trial.immediate = false;
    trial.command = bytes_of(NULL, 0);
    trial.step = NULL;
    for (size_t i = 0; i < choice->count; i++) {
        const struct link_status *cluster = &choice->clusters[i];
        forecasts[i] = (struct forecast){ .is_known = !cluster->is_up, .wait = INT64_MAX };
        error_set(&forecasts[i].error, ERROR_CODE_UNREACHABLE, "it does not answer at %s",
                  cluster->address);
        client_set_cluster(client, cluster->link->name);
        if (cluster->is_up)
            client_ask(client, &job_submit_type, &trial, take_forecast, &forecasts[i]);
    }
    for (size_t i = 0; i < choice->count; i++)
        session_run_until(session, &forecasts[i].is_known);
    return forecasts;
}

/* A test tells where the job would run. A real job needs only a cluster that takes it. */
static const char *pick_earliest(const struct cluster_choice *choice,
                                 const struct forecast *forecasts, bool is_test)
{
    const char *best = NULL;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < choice->count; i++) {
        const char *name = choice->clusters[i].link->name;
        int64_t wait = is_test && forecasts[i].is_barred ? INT64_MAX : forecasts[i].wait;
        if (wait < least || (best && wait == least && text_equal(name, choice->home))) {
            best = name;
            least = wait;
        }
    }
    return best;
}

static const char *find_earliest(struct session *session, const struct cluster_choice *choice,
                                 const struct job_submit *message, bool is_quiet,
                                 struct error *error)
{
    const struct forecast *forecasts = ask_each(session, choice, *message);
    const char *best = pick_earliest(choice, forecasts, message->test_only);
    for (size_t i = 0; i < choice->count && !(best && is_quiet); i++)
        if (forecasts[i].wait == INT64_MAX)
            report_error("Problem with submit to cluster %s: %s", choice->clusters[i].link->name,
                         forecasts[i].error.message);
    if (!best)
        error_set(error, ERROR_CODE_CLUSTER, "Can't run on any of the specified clusters");
    return best;
}

/* A test is put to the member that would start the job first. If none would, this cluster says why.
 */
static int move_test_in_federation(struct session *session, const struct job_submit *message,
                                   struct error *error)
{
    const struct roll *roll = roll_fetch(session->client, &session->arena, error);
    if (!roll)
        return -1;
    const struct link_list *links = roll->links;
    const struct member_info *own = roll_member(roll->chart, roll->chart->cluster);
    if (!own || !own->federation)
        return 0;
    struct link_status *members =
        ARENA_NEW(&session->arena, struct link_status, links->clusters_count);
    struct cluster_choice choice = { .home = links->cluster, .clusters = members };
    for (size_t i = 0; i < links->clusters_count; i++) {
        const struct member_info *member = roll_member(roll->chart, links->clusters[i].link->name);
        if (member && text_equal(member->federation, own->federation))
            members[choice.count++] = links->clusters[i];
    }
    const struct forecast *forecasts = ask_each(session, &choice, *message);
    const char *best = pick_earliest(&choice, forecasts, true);
    if (best && !text_equal(best, choice.home))
        session_move(session, best);
    if (best || !pick_earliest(&choice, forecasts, false))
        return 0;
    return fail(error, ERROR_CODE_CLUSTER,
                "none of the clusters that are viable for the job could run it");
}

static const char *list_names(const struct cluster_choice *choice, struct arena *arena)
{
    SCOPED_BUFFER(list);
    for (size_t i = 0; i < choice->count; i++)
        buffer_printf(&list, "%s%s", i ? "," : "", choice->clusters[i].link->name);
    return arena_strdup(arena, buffer_text(&list));
}

/* The message has numbers, and a group's cannot be asked for. */
static int check_same_ids(struct session *session, const struct run_as *run_as, struct error *error)
{
    const uint32_t *uid = &run_as->uid;
    if (clusters_match_uids(session->client, &uid, 1, &session->arena, error) < 0)
        return -1;
    if (*uid == run_as->uid)
        return 0;
    return fail(
        error, ERROR_CODE_USER,
        "the user of --uid does not have uid %u on that cluster; submit as them, with sudo -u",
        run_as->uid);
}

int destination_choose(struct session *session, struct submit_request *request,
                       struct job_submit *message, struct error *error)
{
    struct cluster_choice choice;
    if (request->clusters.count) {
        if (clusters_choose(session->client, &request->clusters, &session->arena, &choice, error) <
            0)
            return -1;
        request->spec.clusters = list_names(&choice, &session->arena);
        const char *name = choice.count == 1
                               ? choice.clusters->link->name
                               : find_earliest(session, &choice, message, request->quiet, error);
        if (!name)
            return -1;
        session_move(session, text_equal(name, choice.home) ? NULL : name);
    } else if (message->test_only && !message->components_count && !message->immediate &&
               !message->run_as && client_is_at_home(session->client) &&
               move_test_in_federation(session, message, error) < 0) {
        return -1;
    }
    if (client_is_at_home(session->client))
        return 0;
    message->step = NULL; /* its environment has yet to say where it is */
    return message->run_as ? check_same_ids(session, message->run_as, error) : 0;
}

int destination_describe(struct session *session, const char *cluster,
                         struct environment *environment, struct error *error)
{
    struct cluster_choice choice;
    if (client_is_at_home(session->client))
        return 0;
    int result = clusters_choose(session->client, &(struct word_list){ &cluster, 1 },
                                 &session->arena, &choice, error);
    client_set_cluster(session->client, cluster);
    if (result == 0 && !text_equal(cluster, choice.home))
        environment_set(environment, WORKING_CLUSTER, "%s:%s:%d", cluster,
                        text_after(choice.clusters->address, "tcp://"), RPC_VERSION);
    return result;
}
