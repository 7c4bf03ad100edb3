#include "cli/command/clusters.h"

#include "cli/command/logins.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <pwd.h>
#include <stdio.h>

static bool means(const char *name, const char *cluster)
{
    return text_equal_nocase(name, "all") || text_equal_nocase(name, cluster);
}

static bool is_named(const struct word_list *names, const char *cluster)
{
    for (size_t i = 0; i < names->count; i++)
        if (means(names->words[i], cluster))
            return true;
    return false;
}

static int check_known(const struct link_list *known, const char *name, struct error *error)
{
    SCOPED_BUFFER(all);
    for (size_t i = 0; i < known->clusters_count; i++) {
        if (means(name, known->clusters[i].link->name))
            return 0;
        buffer_printf(&all, "%s%s", i ? ", " : "", known->clusters[i].link->name);
    }
    return fail(error, ERROR_CODE_CLUSTER,
                "No cluster '%s' known by database; --clusters takes %s or all", name,
                buffer_text(&all));
}

int clusters_choose(struct client *client, const struct word_list *names, struct arena *arena,
                    struct cluster_choice *out, struct error *error)
{
    client_set_cluster(client, NULL);
    const struct link_list *known =
        client_call(client, &link_query_type, &(struct link_query){ 0 }, arena, error);
    if (!known)
        return -1;
    struct link_status *chosen = ARENA_NEW(arena, struct link_status, known->clusters_count);
    *out = (struct cluster_choice){ .home = known->cluster, .clusters = chosen };
    for (size_t i = 0; i < known->clusters_count; i++)
        if (is_named(names, known->clusters[i].link->name))
            chosen[out->count++] = known->clusters[i];
    for (size_t i = 0; i < names->count; i++) {
        if (check_known(known, names->words[i], error) == 0)
            continue;
        if (!out->count)
            return -1;
        report_failure(error);
    }
    return 0;
}

static const char *unless_home(const struct cluster_choice *choice, size_t index)
{
    const char *name = choice->clusters[index].link->name;
    return text_equal(name, choice->home) ? NULL : name;
}

int clusters_enter(struct client *client, const struct word_list *names, struct error *error)
{
    SCOPED_ARENA(arena);
    struct cluster_choice choice;
    if (!names->count)
        return 0;
    if (clusters_choose(client, names, &arena, &choice, error) < 0)
        return -1;
    if (choice.count > 1)
        return fail(error, ERROR_CODE_INVALID,
                    "Only one cluster can be used at a time with %s; name one, such as %s",
                    command_name, choice.clusters[0].link->name);
    const char *name = unless_home(&choice, 0);
    clusters_leave(client);
    client_set_cluster(client, name);
    if (name)
        setenv(WORKING_CLUSTER, name, true);
    return 0;
}

void clusters_leave(struct client *client)
{
    client_set_cluster(client, NULL);
    unsetenv(WORKING_CLUSTER);
}

int clusters_visit(struct client *client, const struct word_list *names, cluster_visitor *visit,
                   void *context, struct error *error)
{
    SCOPED_ARENA(arena);
    struct cluster_choice choice = { 0 };
    if (!names->count)
        return visit(context, error);
    int result = clusters_choose(client, names, &arena, &choice, error);
    for (size_t i = 0; result >= 0 && i < choice.count; i++) {
        client_set_cluster(client, unless_home(&choice, i));
        if (visit(context, error) == 0)
            continue;
        result = choice.count > 1 ? result + 1 : -1;
        if (choice.count > 1)
            report_error("cluster %s: %s", choice.clusters[i].link->name, error->message);
    }
    FREED char *working = cluster_name_of_working();
    client_set_cluster(client, working);
    return result;
}

/* A uid without a name here can only be meant as it stands. */
int clusters_match_uids(struct client *client, const uint32_t **uids, size_t count,
                        struct arena *arena, struct error *error)
{
    if (!count || client_is_at_home(client))
        return 0;
    if (count > MAX_MATCHED_USERS)
        return fail(error, ERROR_CODE_INVALID, "name at most %d users of another cluster",
                    MAX_MATCHED_USERS);
    struct persona own = login_own(arena);
    const char **names = ARENA_NEW(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const struct passwd *user = own.name ? NULL : getpwuid((*uids)[i]);
        const char *name = own.name && own.uid == (*uids)[i] ? own.name : "";
        names[i] = arena_strdup(arena, user ? user->pw_name : name);
    }
    struct uid_query query = { .names = names, .names_count = count };
    const struct uid_list *found = client_call(client, &uid_query_type, &query, arena, error);
    if (!found)
        return -1;
    uint32_t *matched = ARENA_NEW(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        matched[i] = *names[i] && i < found->uids_count ? found->uids[i] : (*uids)[i];
    *uids = matched;
    return 0;
}

int clusters_match_users(struct client *client, struct job_filter *filter, struct arena *arena,
                         struct error *error)
{
    if (clusters_match_uids(client, &filter->uids, filter->uids_count, arena, error) < 0)
        return -1;
    return clusters_match_uids(client, &filter->other_uids, filter->other_uids_count, arena, error);
}

void clusters_print_title(const char *cluster, const struct word_list *names)
{
    if (names->count)
        printf("CLUSTER: %s\n", cluster);
}

const char *clusters_ask_name(struct client *client, struct arena *arena)
{
    struct error ignored;
    const struct pong *pong = client_call(client, &ping_type, &(struct ping){ 0 }, arena, &ignored);
    return pong ? pong->cluster : NULL;
}
