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
    hosts_release(hosts);
    hosts->directory = wire_clone(&directory_type, directory);
    hosts->by_name = sorted(hosts->directory, compare_names);
    hosts->by_key = sorted(hosts->directory, compare_keys);
}

void hosts_release(struct hosts *hosts)
{
    free(hosts->directory);
    free(hosts->by_name);
    free(hosts->by_key);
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
    return find(hosts, hosts->by_key, &(struct host){ .key = key }, compare_keys);
}
