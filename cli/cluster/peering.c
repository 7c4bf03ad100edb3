#include "cli/cluster/peering.h"

#include "broker/local/client.h"
#include "cli/cluster/ask.h"
#include "cli/cluster/folder.h"
#include "cli/cluster/patience.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <unistd.h>

enum { TTL_MS = 20000, MEETING_SECONDS = 30 };

/* A cluster, and a door through which it is asked. */
struct party {
    const struct cluster *behind;
    struct cluster_link link;
};

static const void *ask(const struct party *party, const struct wire_type *type, const void *request,
                       struct error *error)
{
    setenv("SLUICE_DOOR", party->behind->members[MEMBER_BROKER].passport.door, true);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    client_set_ttl(client, TTL_MS);
    client_set_cluster(client, party->link.name);
    return client_call(client, type, request, party->behind->arena, error);
}

static const struct link_list *list_links(const struct party *party, struct error *error)
{
    return ask(party, &link_query_type, &(struct link_query){ 0 }, error);
}

static struct party party_of(const struct cluster *cluster, const char *name)
{
    const struct passport *door = &cluster->members[MEMBER_BROKER].passport;
    struct contact *contacts = ARENA_NEW(cluster->arena, struct contact, 2);
    contacts[0] = (struct contact){ .address = door->controller,
                                    .key = bytes_of(door->controller_key, KEY_SIZE) };
    contacts[1] =
        (struct contact){ .address = door->standby, .key = bytes_of(door->standby_key, KEY_SIZE) };
    return (struct party){ cluster,
                           { .name = name,
                             .controllers = contacts,
                             .controllers_count = door->standby ? 2 : 1,
                             .trusted = true } };
}

int peering_find(const char *given, const char *folder, const struct settings *settings,
                 struct cluster *other, struct error *error)
{
    if (!(other->folder = folder_locate(given, geteuid(), other->arena, error)) ||
        cluster_from_roster(other, error) < 0)
        return -1;
    if (text_equal(other->folder, folder))
        return fail(error, ERROR_CODE_INVALID, "%s is this cluster's own folder", folder);
    if (!other->count)
        return fail(error, ERROR_CODE_INVALID,
                    "there is no cluster in %s; start that first, with sluice up --dir",
                    other->folder);
    const struct link_list *list =
        member_ask(&other->members[MEMBER_BROKER], &link_query_type, &(struct link_query){ 0 },
                   TTL_MS, other->arena, error);
    if (!list)
        return fail_within(error, "the cluster in %s is not up", other->folder);
    bool is_new = !folder_has(folder, FOLDER_ROSTER);
    for (size_t i = 0; settings && is_new && i < list->clusters_count; i++)
        if (text_equal_nocase(list->clusters[i].link->name, settings->cluster_name))
            return fail(error, ERROR_CODE_CLUSTER,
                        "the cluster in %s already knows one named %s; give this one another "
                        "ClusterName, in a file for --conf",
                        other->folder, settings->cluster_name);
    return 0;
}

static int introduce(const struct party *to, const struct party *whom, struct error *error)
{
    struct link_change change = { .action = LINK_ACTION_ADD, .link = &whom->link };
    return ask(to, &link_change_type, &change, error) ? 0 : -1;
}

static bool reaches(const struct party *party, const char *name)
{
    struct error ignored;
    const struct link_list *list = list_links(party, &ignored);
    for (size_t i = 0; list && i < list->clusters_count; i++)
        if (text_equal_nocase(list->clusters[i].link->name, name))
            return list->clusters[i].is_up;
    return false;
}

static int link_both(const struct party *self, const struct party *other, struct error *error)
{
    if (introduce(other, self, error) < 0 || introduce(self, other, error) < 0)
        return fail_within(error, "cannot link with %s", other->link.name);
    struct patience patience = patience_for(MEETING_SECONDS);
    while (!reaches(self, other->link.name) || !reaches(other, self->link.name))
        if (!patience_pause(&patience))
            return fail(error, ERROR_CODE_UNREACHABLE,
                        "%s and %s are linked, but not in touch; see their controllers' logs",
                        self->link.name, other->link.name);
    printf("It is linked with %s.\n", other->link.name);
    return 0;
}

int peering_link(const struct cluster *cluster, const char *name, const struct cluster *other,
                 struct error *error)
{
    struct party self = party_of(cluster, name), first = party_of(other, NULL);
    const struct link_list *list = list_links(&first, error);
    if (!list)
        return -1;
    first.link.name = list->cluster;
    if (link_both(&self, &first, error) < 0)
        return -1;
    for (size_t i = 0; i < list->clusters_count; i++) {
        const struct link_status *status = &list->clusters[i];
        struct party peer = { other, *status->link };
        if (text_equal_nocase(peer.link.name, name) || text_equal(peer.link.name, list->cluster))
            continue;
        if (!peer.link.trusted || !text_after(status->address, "tcp://127."))
            report_warning("not linked with %s, which is no local peer of %s; that takes a token",
                           peer.link.name, list->cluster);
        else if (!status->is_up)
            report_warning("not linked with %s, which is down; repeat this once it is up",
                           peer.link.name);
        else if (link_both(&self, &peer, error) < 0)
            return -1;
    }
    return 0;
}
