#include "controller/core/links/links.h"

#include "controller/core/output.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <strings.h>

static struct live_link *find(struct core *core, const char *cluster)
{
    for (size_t i = 0; i < core->links.count; i++)
        if (text_equal_nocase(core->links.items[i].record->name, cluster))
            return &core->links.items[i];
    return NULL;
}

const struct live_link *link_find(struct core *core, const char *cluster)
{
    return find(core, cluster);
}

bool link_is_up(struct core *core, const char *cluster)
{
    const struct live_link *link = find(core, cluster);
    return link && link->is_up;
}

const struct link_table *core_links(const struct core *core)
{
    return &core->links;
}

const char *peer_of(const struct request *request)
{
    const struct host *host = request->sender.host;
    return host && host->peer ? host->name : NULL;
}

void tell_cluster(struct core *core, const char *cluster, const struct wire_type *type,
                  const void *body)
{
    if (link_is_up(core, cluster))
        core->effects.tell_cluster(core->effects.context, cluster, type, body);
}

void forward_request(struct core *core, const char *cluster, const struct request *request)
{
    struct error error;
    if (find(core, cluster)) {
        core->effects.forward(core->effects.context, cluster, request);
        return;
    }
    error_set(&error, ERROR_CODE_CLUSTER, "this is for cluster %s, and %s has no link with that",
              cluster, core->settings->cluster_name);
    refuse(core, &request->asker, &error);
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(((const struct live_link *)a)->record->name,
                      ((const struct live_link *)b)->record->name);
}

void link_restore(struct core *core, uint64_t key, const struct cluster_link *record)
{
    struct link_table *links = &core->links;
    struct cluster_link *copy = wire_clone(&cluster_link_type, record);
    struct live_link *link = find(core, copy->name);
    links->version++;
    if (link) {
        free(link->record);
        link->record = copy;
        return;
    }
    APPEND(links->items, links->count, (struct live_link){ .record = copy, .key = key });
    qsort(links->items, links->count, sizeof *links->items, by_name);
}

void link_put(struct core *core, const struct cluster_link *record)
{
    const struct live_link *link = find(core, record->name);
    uint64_t key = link ? link->key : take_serial(core);
    store(core, TABLE_LINKS, key, record);
    link_restore(core, key, record);
}

void link_remove(struct core *core, const struct live_link *link)
{
    struct link_table *links = &core->links;
    size_t index = (size_t)(link - links->items);
    link_set_up(core, link->record->name, false);
    core->effects.erase(core->effects.context, TABLE_LINKS, link->key);
    free(link->record);
    memmove(&links->items[index], link + 1, (--links->count - index) * sizeof *link);
    links->version++;
}

void link_set_up(struct core *core, const char *cluster, bool is_up)
{
    struct live_link *link = find(core, cluster);
    if (!link || (!link->is_up && !is_up))
        return;
    link->is_up = is_up;
    for (const struct link_watcher *const *watcher = link_watchers; *watcher; watcher++) {
        void (*tell)(struct core *, const char *) =
            is_up ? (*watcher)->came_up : (*watcher)->was_lost;
        if (tell)
            tell(core, link->record->name);
    }
}

void links_release(struct core *core)
{
    FOR_EACH_LINK (link, core)
        free(link->record);
    free(core->links.items);
}
