#include "broker/bus/hosts.h"

#include "schemas/wire/wire.h"

typedef int comparison(const void *a, const void *b);

static const struct host *host_at(const void *slot)
{
    return *(const struct host *const *)slot;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(host_at(a)->name, host_at(b)->name);
}

static int compare_keys(const void *a, const void *b)
{
    struct bytes first = host_at(a)->key, second = host_at(b)->key;
    if (first.size != second.size)
        return first.size < second.size ? -1 : 1;
    return memcmp(first.data, second.data, first.size);
}

static const struct host **sorted(const struct directory *directory, comparison *compare)
{
    const struct host **index = xcalloc(directory->hosts_count, sizeof(void *));
    for (size_t i = 0; i < directory->hosts_count; i++)
        index[i] = &directory->hosts[i];
    qsort(index, directory->hosts_count, sizeof(void *), compare);
    return index;
}

void hosts_replace(struct hosts *hosts, const struct directory *directory)
{
    struct directory *copy = wire_clone(&directory_type, directory); /* it may borrow from this */
    hosts_release(hosts);
    hosts->directory = copy;
    for (size_t i = 0; i < copy->hosts_count; i++)
        if (copy->hosts[i].next_key.size)
            APPEND(hosts->renewing, hosts->renewing_count, &copy->hosts[i]);
    hosts->by_name = sorted(hosts->directory, compare_names);
    hosts->by_key = sorted(hosts->directory, compare_keys);
}

void hosts_release(struct hosts *hosts)
{
    free(hosts->directory);
    free(hosts->by_name);
    free(hosts->by_key);
    free(hosts->renewing);
    *hosts = (struct hosts){ 0 };
}

static const struct host *find(const struct hosts *hosts, const struct host **index,
                               const struct host *like, comparison *compare)
{
    if (!hosts->directory)
        return NULL;
    const void *slot =
        bsearch(&like, index, hosts->directory->hosts_count, sizeof(void *), compare);
    return slot ? host_at(slot) : NULL;
}

const struct host *hosts_named(const struct hosts *hosts, const char *name)
{
    return find(hosts, hosts->by_name, &(struct host){ .name = name }, compare_names);
}

const struct host *hosts_with_key(const struct hosts *hosts, struct bytes key)
{
    const struct host *host =
        find(hosts, hosts->by_key, &(struct host){ .key = key }, compare_keys);
    for (size_t i = 0; !host && i < hosts->renewing_count; i++)
        if (bytes_equal(hosts->renewing[i]->next_key, key))
            host = hosts->renewing[i];
    return host;
}

static bool is_alike(const struct host *a, const struct host *b, struct buffer *scratch)
{
    scratch->size = 0;
    wire_encode(&host_type, a, scratch);
    size_t size = scratch->size;
    wire_encode(&host_type, b, scratch);
    return scratch->size == 2 * size && memcmp(scratch->data, scratch->data + size, size) == 0;
}

struct directory_change hosts_compare(const struct hosts *hosts, const struct directory *next,
                                      struct arena *arena)
{
    SCOPED_BUFFER(scratch);
    const struct directory *old = hosts->directory;
    struct host *changed = ARENA_NEW(arena, struct host, next->hosts_count);
    const char **removed = ARENA_NEW(arena, const char *, old->hosts_count);
    bool *stays = ARENA_NEW(arena, bool, old->hosts_count);
    struct directory_change change = { .hosts = changed, .removed = removed };
    for (size_t i = 0; i < next->hosts_count; i++) {
        const struct host *before = hosts_named(hosts, next->hosts[i].name);
        if (before)
            stays[before - old->hosts] = true;
        if (!before || !is_alike(before, &next->hosts[i], &scratch))
            changed[change.hosts_count++] = next->hosts[i];
    }
    for (size_t i = 0; i < old->hosts_count; i++)
        if (!stays[i])
            removed[change.removed_count++] = old->hosts[i].name;
    return change;
}

struct directory hosts_changed(const struct hosts *hosts, const struct directory_change *change,
                               struct arena *arena)
{
    const struct directory *old = hosts->directory;
    struct host *list = ARENA_NEW(arena, struct host, old->hosts_count + change->hosts_count);
    size_t count = 0;
    for (; count < old->hosts_count; count++)
        list[count] = old->hosts[count];
    for (size_t i = 0; i < change->hosts_count; i++) {
        const struct host *before = hosts_named(hosts, change->hosts[i].name);
        list[before ? (size_t)(before - old->hosts) : count++] = change->hosts[i];
    }
    for (size_t i = 0; i < change->removed_count; i++) {
        const struct host *gone = hosts_named(hosts, change->removed[i]);
        if (gone)
            list[gone - old->hosts].name = NULL;
    }
    struct directory next = *old;
    next.version = change->after;
    next.hosts = list;
    next.hosts_count = 0;
    for (size_t i = 0; i < count; i++)
        if (list[i].name)
            list[next.hosts_count++] = list[i];
    return next;
}
