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
    return text_is_empty(value) ? NULL : xstrndup(value, strcspn(value, ":"));
}
