/* Making, changing and removing this cluster's half of a link. */
#include "controller/core/links/links.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <ctype.h>

static bool has_key(const struct cluster_link *link, struct bytes key)
{
    for (size_t i = 0; i < link->controllers_count; i++)
        if (bytes_equal(link->controllers[i].key, key))
            return true;
    return false;
}

static bool share_a_key(const struct cluster_link *a, const struct cluster_link *b)
{
    for (size_t i = 0; i < a->controllers_count; i++)
        if (has_key(b, a->controllers[i].key))
            return true;
    return false;
}

static bool is_made_of(const char *text, const char *punctuation)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(punctuation, *at))
            return false;
    return *text;
}

static int check_address(const char *address, struct error *error)
{
    const char *place = text_after(address, "tcp://"), *colon = place ? strrchr(place, ':') : NULL;
    uint32_t port;
    if (colon && colon > place && is_made_of(place, ".-_:[]%") &&
        text_to_u32(colon + 1, 1, UINT16_MAX, &port, error) == 0)
        return 0;
    return fail(error, ERROR_CODE_INVALID, "\"%.200s\" is no HOST:PORT of a controller",
                place ? place : address);
}

static int check_contacts(struct core *core, const struct cluster_link *link, struct error *error)
{
    if (!link->controllers_count)
        return fail(error, ERROR_CODE_INVALID, "cluster %s names no controller", link->name);
    for (size_t i = 0; i < link->controllers_count; i++) {
        const struct contact *contact = &link->controllers[i];
        if (contact->key.size != KEY_SIZE)
            return fail(error, ERROR_CODE_INVALID, "a controller's key has %d bytes", KEY_SIZE);
        if (check_address(contact->address, error) < 0)
            return -1;
    }
    for (size_t i = 0; i < link->via_count; i++)
        if (check_address(link->via[i], error) < 0)
            return -1;
    FOR_EACH_LINK (other, core)
        if (!text_equal_nocase(other->record->name, link->name) && share_a_key(other->record, link))
            return fail(error, ERROR_CODE_CLUSTER,
                        "that controller is already linked as %s; unlink that first",
                        other->record->name);
    return 0;
}

static int check_name(struct core *core, const struct cluster_link *link, struct error *error)
{
    uint64_t tag = cluster_tag(link->name);
    if (!is_made_of(link->name, ".-_") || text_equal_nocase(link->name, "all"))
        return fail(error, ERROR_CODE_INVALID,
                    "-M could not name a cluster '%s': use letters, digits and .-_, and not 'all'",
                    link->name);
    if (tag == cluster_tag(core->settings->cluster_name))
        return fail(error, ERROR_CODE_CLUSTER,
                    "both clusters are named %s; linked clusters need different ClusterNames",
                    link->name);
    FOR_EACH_LINK (other, core)
        if (cluster_tag(other->record->name) == tag && !share_a_key(other->record, link))
            return fail(error, ERROR_CODE_CLUSTER,
                        "%s is already linked with another cluster named %s; if that is gone, run "
                        "`sluice unlink %s` there first",
                        core->settings->cluster_name, other->record->name, other->record->name);
    return 0;
}

int core_check_link(struct core *core, const struct cluster_link *link, struct error *error)
{
    if (check_name(core, link, error) < 0 || check_contacts(core, link, error) < 0)
        return -1;
    if (!link_find(core, link->name) && core->links.count >= MAX_LINKS)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "a cluster can be linked with %d others; unlink one first", MAX_LINKS);
    return 0;
}

int core_add_link(struct core *core, struct instant now, const struct cluster_link *given,
                  struct error *error)
{
    struct cluster_link link = *given;
    const struct live_link *known = link_find(core, link.name);
    core->now = now;
    if (core_check_link(core, &link, error) < 0)
        return -1;
    link.since = known ? known->record->since : wall_time(core);
    link_put(core, &link);
    if (!known)
        note(core, "linked with cluster %s%s", link.name, link.trusted ? ", which is trusted" : "");
    return 0;
}

static int forget(struct core *core, const struct live_link *link, bool tells, struct error *error)
{
    const char *name = link->record->name;
    for (const struct link_watcher *const *watcher = link_watchers; *watcher; watcher++)
        if ((*watcher)->check_removal && (*watcher)->check_removal(core, name, error) < 0)
            return -1;
    if (tells)
        tell_cluster(core, name, &link_farewell_type, &(struct link_farewell){ 0 });
    note(core, "no longer linked with cluster %s", name);
    link_remove(core, link);
    return 0;
}

static int change(struct core *core, const struct link_change *order, struct error *error)
{
    if (order->action == LINK_ACTION_ADD)
        return core_add_link(core, core->now, order->link, error);
    const struct live_link *known = link_find(core, order->link->name);
    if (!known)
        return fail(error, ERROR_CODE_CLUSTER,
                    "%s has no link with a cluster '%s'; `sluice link` lists those it has",
                    core->settings->cluster_name, order->link->name);
    if (order->action == LINK_ACTION_REMOVE)
        return forget(core, known, true, error);
    struct cluster_link link = *known->record;
    if (order->action == LINK_ACTION_ROUTE) {
        link.via = order->link->via;
        link.via_count = order->link->via_count;
        return core_add_link(core, core->now, &link, error);
    }
    link.trusted = order->link->trusted;
    note(core, "cluster %s is %s", link.name, link.trusted ? "trusted" : "no longer trusted");
    link_put(core, &link);
    return 0;
}

int handle_link_change(struct core *core, const struct request *request, struct error *error)
{
    if (change(core, request->body, error) < 0)
        return -1;
    acknowledge(core, &request->asker);
    return 0;
}

int handle_link_contacts(struct core *core, const struct request *request, struct error *error)
{
    const struct link_contacts *told = request->body;
    const struct live_link *known = link_find(core, peer_of(request));
    if (!known ||
        cluster_link_has_contacts(known->record, told->controllers, told->controllers_count))
        return 0;
    struct cluster_link link = *known->record;
    link.controllers = told->controllers;
    link.controllers_count = told->controllers_count;
    if (check_contacts(core, &link, error) < 0)
        return -1;
    note(core, "the controllers of cluster %s have changed", link.name);
    link_put(core, &link);
    return 0;
}

int handle_link_farewell(struct core *core, const struct request *request, struct error *error)
{
    const struct live_link *known = link_find(core, peer_of(request));
    return known ? forget(core, known, false, error) : 0;
}
