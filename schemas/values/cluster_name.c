#include "schemas/values/cluster_name.h"

#include "schemas/base/text.h"

#include <ctype.h>

/* FNV-1a, which a client in any language can write in three lines. */
uint64_t cluster_tag(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    if (!name)
        return 0;
    for (; *name; name++)
        hash = (hash ^ (uint64_t)tolower((unsigned char)*name)) * 0x100000001b3;
    return hash;
}

char *cluster_name_of_working(void)
{
    const char *value = getenv(WORKING_CLUSTER);
    return value && *value ? xstrndup(value, strcspn(value, ":")) : NULL;
}

bool cluster_link_has_contacts(const struct cluster_link *link, const struct contact *contacts,
                               size_t count)
{
    bool is_same = link->controllers_count == count;
    for (size_t i = 0; is_same && i < count; i++)
        is_same = text_equal(link->controllers[i].address, contacts[i].address) &&
                  bytes_equal(link->controllers[i].key, contacts[i].key);
    return is_same;
}

const char *cluster_link_address(const struct cluster_link *link, size_t controller)
{
    return controller < link->via_count ? link->via[controller]
                                        : link->controllers[controller].address;
}
